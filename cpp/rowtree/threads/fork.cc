#include "rowtree/threads/fork.h"

#include <pthread.h>

namespace rowtree {
namespace {

constinit std::mutex shared_state_mutex;
uint64_t generation = 0;  // Written only while the process has one thread.

void Lock() { shared_state_mutex.lock(); }
void Unlock() { shared_state_mutex.unlock(); }

void EnterChild() {
  ++generation;
  Unlock();
}

[[maybe_unused]] const int kRegistered = pthread_atfork(Lock, Unlock, EnterChild);

}  // namespace

uint64_t ForkGeneration() { return generation; }
std::mutex& SharedStateMutex() { return shared_state_mutex; }

}  // namespace rowtree
