#include "core/support/fork.h"

#include <vector>

#include "core/platform/platform.h"

namespace nk {
namespace {

struct ForkRegistry {
  std::mutex mutex;
  std::vector<ForkSafeMutex*> members;
  int depth = 0;
};

ForkRegistry& fork_registry();

void lock_all() {
  fork_registry().mutex.lock();
  for (ForkSafeMutex* member : fork_registry().members) member->lock();
}

void unlock_all() {
  for (ForkSafeMutex* member : fork_registry().members) member->unlock();
  fork_registry().mutex.unlock();
}

void enter_child() {
  ++fork_registry().depth;
  unlock_all();
}

ForkRegistry& fork_registry() {
  // Never destroyed: arrays may be released after static destructors have run.
  static ForkRegistry* const instance = [] {
    platform::at_fork(lock_all, unlock_all, enter_child);
    return new ForkRegistry;
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(fork_registry().mutex);
  fork_registry().members.push_back(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(fork_registry().mutex);
  std::erase(fork_registry().members, this);
}

int fork_depth() { return fork_registry().depth; }

}  // namespace nk
