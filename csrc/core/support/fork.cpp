#include "core/support/fork.h"

#include <pthread.h>

#include <vector>

namespace nk {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<ForkSafeMutex*> members;
  int depth = 0;
};

Registry& registry();

void lock_all() {
  registry().mutex.lock();
  for (ForkSafeMutex* member : registry().members) member->lock();
}

void unlock_all() {
  for (ForkSafeMutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
}

void enter_child() {
  ++registry().depth;
  unlock_all();
}

Registry& registry() {
  // Never destroyed: arrays may be released after static destructors have run.
  static Registry* const instance = [] {
    pthread_atfork(lock_all, unlock_all, enter_child);
    return new Registry;
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  registry().members.push_back(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(registry().mutex);
  std::erase(registry().members, this);
}

int fork_depth() { return registry().depth; }

}  // namespace nk
