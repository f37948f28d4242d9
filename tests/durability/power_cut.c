// Keeps what a power cut would leave: each file as it was at its last flush, in $FLUSHED.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

int fsync(int file) {
  char link[64], name[PATH_MAX] = "", copy[2 * PATH_MAX];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (readlink(link, name, sizeof name - 1) < 0 || !strstr(name, ".ledger")) return 0;
  snprintf(copy, sizeof copy, "%s%s", getenv("FLUSHED"), strrchr(name, '/'));
  const int out = open(copy, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  off_t offset = 0;
  while (sendfile(out, file, &offset, INT_MAX) > 0) continue;
  return close(out);
}

int fdatasync(int file) { return fsync(file); }
