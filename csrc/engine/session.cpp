#include "engine/session.h"

#include <pthread.h>

#include <utility>

#include "error.h"
#include "store/upkeep.h"

namespace rankledger {
namespace {

using namespace std::chrono_literals;

constexpr double kPurgeWaitSeconds = 5;

std::atomic<unsigned> forks_so_far = 0;
// A signal handler runs inside a poll, in the middle of another call.
thread_local const Session* polling = nullptr;

}  // namespace

Session::Session(std::string path, const std::string& scope, std::string machine, bool durable,
                 std::function<void()> poll)
    : path_(std::move(path)), poll_(std::move(poll)), forks_(forks_so_far) {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
  shared_->file = std::make_unique<File>(path_, scope, std::move(machine));
  shared_->file->database.poll = [this] { this->poll(); };
  open_ledger(shared_->file->database, durable);
  read_only_ = shared_->file->database.read_only();
}

Session::~Session() {
  if (forks_ != forks_so_far) [[maybe_unused]]
    const Shared* leaked = shared_.release();
}

void Session::poll() const {
  const Session* const outer = std::exchange(polling, this);
  try {
    poll_();
  } catch (...) {
    polling = outer;
    throw;
  }
  polling = outer;
}

void Session::require_open() const {
  if (forks_ != forks_so_far) {
    throw Error(Fault::kClosed, path_ + " was opened before a fork: open it again in this process");
  }
  if (closed_) throw Error(Fault::kClosed, path_ + " is closed");
}

Session::Hold Session::lock() {
  if (polling == this) {
    throw Error(Fault::kBusy, "a signal handler cannot use " + path_ + " during another call");
  }
  std::unique_lock lock(shared_->mutex, std::try_to_lock);
  while (!lock && !lock.try_lock_until(std::chrono::system_clock::now() + 100ms)) poll();
  return lock;
}

Session::Hold Session::hold() {
  require_open();
  auto held = lock();
  require_open();
  // Not while it opens, so that a damaged file can still be checked.
  if (dim() != 0 && !inspected_) {
    const Snapshot snapshot(shared_->file->database);
    require_sound_pages(shared_->file->database);
    inspected_ = true;
  }
  return held;
}

Session::Hold Session::try_hold() {
  Hold held(shared_->mutex, std::try_to_lock);
  if (held) return held;
  const auto deadline = std::chrono::steady_clock::now() + 1ms;
  while (!held.try_lock() && !shared_->live.wanted() &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
  }
  return held;
}

void Session::close() {
  if (closed_ || forks_ != forks_so_far) return;
  const auto held = lock();
  if (closed_) return;
  roll_back_to(0);
  shared_->live.prepare_to_close();
  if (shared_->live.has_unsaved()) save_segments();
  closed_ = true;
  shared_->live.drop();
  shared_->file.reset();
}

void Session::begin() { begin(kWaitSeconds); }

void Session::begin(double wait_seconds) {
  auto held = hold();
  Database& database = shared_->file->database;
  if (depth_ == 0) {
    if (database.read_only()) database.fail(SQLITE_READONLY);
    database.while_busy(wait_seconds, [&] { database.run("BEGIN IMMEDIATE"); });
    owner_ = std::this_thread::get_id();
  } else {
    open_transaction().run("SAVEPOINT part");
  }
  ++depth_;
  held.release();
}

void Session::leave_level() {
  if (--depth_ == 0) {
    owner_ = std::thread::id();
    index_saw_transaction_ = has_traces_ = false;
  }
  shared_->mutex.unlock();
}

Database& Session::open_transaction() {
  const auto held = hold();
  if (depth_ == 0 || !shared_->file->database.in_transaction()) {
    throw Error(Fault::kStorage, "an earlier error undid this transaction on " + path_);
  }
  return shared_->file->database;
}

void Session::commit() {
  const auto held = hold();
  Database& database = open_transaction();
  if (depth_ > 1) {
    database.run("RELEASE part");
    leave_level();
    return;
  }
  const bool had_traces = has_traces_;
  commit_outermost();
  if (had_traces) empty_wal(kPurgeWaitSeconds);
  save_segments();
}

// The writer updates the index, so that the next recall finds nothing left to do.
void Session::commit_outermost() {
  Database& database = shared_->file->database;
  if (shared_->live.loaded()) catch_up();
  const auto before = database.stamp();
  const uint32_t own_before = database.own_commits();
  database.commit();
  leave_level();
  const auto after = database.stamp();
  if (before && after &&
      after->commits() - before->commits() == database.own_commits() - own_before) {
    shared_->live.settle(database, after);
  }
}

void Session::roll_back_to(int depth) {
  if (this->depth() <= depth || forks_ != forks_so_far) return;
  Database& database = shared_->file->database;
  if (index_saw_transaction_) shared_->live.drop();
  shared_->file->store.sequence().reset();
  while (depth_ > depth) {
    if (depth_ == 1 || !database.roll_back_part()) database.roll_back();
    const bool last = depth_ == depth + 1;
    leave_level();
    if (last) break;  // Another thread may hold the file by now.
  }
}

void Session::empty_wal(double wait_seconds) {
  const auto held = hold();
  Database& database = shared_->file->database;
  try {
    database.while_busy(wait_seconds, [&] { database.empty_wal(); });
  } catch (const Error& error) {
    if (error.fault() != Fault::kBusy) throw;
    throw Error(Fault::kBusy,
                "the purge is committed, but another connection keeps the old text in " + path_ +
                    "-wal: repeat the purge when it has finished");
  }
}

Marks Session::require_same_embedder() {
  const Marks marks = shared_->file->store.marks();
  if (shared_->embedders.follow(*shared_->file, marks.last_reembedding)) shared_->live.drop();
  return marks;
}

void Session::catch_up() {
  index_saw_transaction_ |= depth_ != 0;
  const Marks marks = require_same_embedder();
  shared_->live.catch_up(*shared_->file, shared_->embedders.in_use(), marks);
}

LiveIndex::Reader Session::read_index() {
  require_open();
  if (depth() == 0) {
    if (auto reader = shared_->live.read_if_current(); reader.index != nullptr) return reader;
  }
  const auto held = hold();
  Database& database = shared_->file->database;
  do {
    const auto stamp = database.stamp();  // before the snapshot, which is then at least as new
    {
      const Snapshot snapshot(database);
      catch_up();
    }
    if (depth_ == 0) shared_->live.settle(database, stamp);
    save_segments();
  } while (!shared_->live.loaded());  // A failed save drops the index.
  return shared_->live.read();
}

void Session::save_segments() {
  const auto held = hold();
  if (depth_ != 0 || !shared_->live.has_unsaved() || shared_->file->database.read_only() ||
      std::chrono::steady_clock::now() < next_save_) {
    return;
  }
  try {
    while (shared_->live.has_unsaved()) {
      begin(0);
      catch_up();  // A segment must not be saved after a purge of one of its entries.
      index_saw_transaction_ = false;  // It has seen only what is committed.
      shared_->live.save_one(*shared_->file);
      commit_outermost();
    }
  } catch (const Error&) {
    // Segments only speed up the next opening, so a busy or full disk is no reason to fail.
    roll_back_to(0);
    next_save_ = std::chrono::steady_clock::now() + 30s;
  } catch (...) {
    roll_back_to(0);
    throw;
  }
}

}  // namespace rankledger
