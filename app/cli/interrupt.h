// Turns Ctrl+C, termination and a closed terminal into a request to stop.
#pragma once

#include <stop_token>

namespace sonoloom::cli {

// Call it once, before any other thread starts. A second signal ends the program at once.
std::stop_token listenForInterrupts();

// Ends the program by the signal that came, if one did, so that a shell's loop around it stops too.
void reraiseInterrupt();

} // namespace sonoloom::cli
