// Refuses every name look-up and every connection, and says so on standard output.
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  dprintf(1, "network: looked up %s\n", name);
  return EAI_FAIL;
}

int connect(int socket, const struct sockaddr* address, socklen_t size) {
  if (address->sa_family != AF_UNIX) dprintf(1, "network: connected\n");
  errno = ECONNREFUSED;
  return -1;
}
