#include "core/base/fork_safety.h"

#include <pthread.h>

namespace sonoloom {
namespace {

// Guards are its readers, and a fork is its writer. Writers go first, or busy threads could put a fork off for ever.
pthread_rwlock_t forkLock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

// Only a thread's outermost guard takes the lock. A fork counts as one, for the sake of other libraries' handlers.
thread_local int forkGuardDepth = 0;

void lockForFork() {
    if (forkGuardDepth++ == 0)
        pthread_rwlock_wrlock(&forkLock);
}

// The lock knows its writer by a thread id that the child does not have, and counts waiters that are gone.
void resetInChild() {
    forkLock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (--forkGuardDepth > 0)
        pthread_rwlock_rdlock(&forkLock);
}

[[maybe_unused]] const int forkHandlers = pthread_atfork(lockForFork, ForkGuard::release, resetInChild);

} // namespace

void ForkGuard::acquire() {
    if (forkGuardDepth++ == 0)
        pthread_rwlock_rdlock(&forkLock);
}

void ForkGuard::release() {
    if (--forkGuardDepth == 0)
        pthread_rwlock_unlock(&forkLock);
}

void ForkGuard::waitForOthers() {
    lockForFork();
    release();
}

} // namespace sonoloom
