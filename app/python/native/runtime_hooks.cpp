// Makes all the code in the module safe at a fork and at exit, whatever statics it has. The linker's --wrap sends the
// compiler's calls of these functions of the C++ ABI here; CMakeLists.txt lists them.
#include "core/base/fork_safety.h"

#include <cxxabi.h>
#include <unistd.h>
#include <unwind.h>

using sonoloom::ForkGuard;
using StaticGuard = __cxxabiv1::__guard;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker chooses these names.
#pragma GCC visibility push(default)
extern "C" {
int __real___cxa_guard_acquire(StaticGuard* guard);
void __real___cxa_guard_release(StaticGuard* guard);
void __real___cxa_guard_abort(StaticGuard* guard);
_Unwind_Reason_Code __real___gxx_personality_v0(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception, _Unwind_Context* context);
}
#pragma GCC visibility pop

extern "C" {

// A fork waits while a function's static is being initialised, or the child would wait for ever for that to finish.
int __wrap___cxa_guard_acquire(StaticGuard* guard) {
    ForkGuard::acquire();
    const int mustInitialise = __real___cxa_guard_acquire(guard);
    if (mustInitialise == 0)
        ForkGuard::release();
    return mustInitialise;
}

void __wrap___cxa_guard_release(StaticGuard* guard) {
    __real___cxa_guard_release(guard);
    ForkGuard::release();
}

void __wrap___cxa_guard_abort(StaticGuard* guard) {
    __real___cxa_guard_abort(guard);
    ForkGuard::release();
}

// Statics are never destroyed, since a daemon thread may still be using them. GCC has no option for that.
int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
    return 0;
}

// A daemon thread that wants the GIL while Python exits is ended by pthread_exit(), which unwinds its stack. That
// would release Python objects without the GIL, and abort at the first noexcept. So the thread sleeps until the process
// ends, as Python 3.14 has it do.
_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception, _Unwind_Context* context) {
    if ((actions & _UA_FORCE_UNWIND) != 0)
        for (;;)
            pause();
    return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
