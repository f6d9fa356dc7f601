#include "interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace strida {
namespace {

struct sigaction previous;
std::atomic<strida_session*> running = nullptr;
std::atomic<bool> signalled = false;
std::atomic<int> handlers = 0;  // In progress. One on another thread must end before the session may.

void Handle(int number) {
  ++handlers;
  previous.sa_handler(number);
  if (strida_session* session = running) {
    signalled = true;
    strida_session_cancel(session);
  }
  --handlers;
}

}  // namespace

CancelOnInterrupt::CancelOnInterrupt(strida_session* session)
    : outer_(running), outer_interrupted_(signalled.exchange(false)) {
  if (outer_ != nullptr) {
    running = session;
    return;
  }
  sigaction(SIGINT, nullptr, &previous);
  // None of these is Python's handler.
  if ((previous.sa_flags & SA_SIGINFO) != 0 || previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) return;
  running = session;
  struct sigaction chained = previous;
  chained.sa_handler = Handle;
  sigaction(SIGINT, &chained, nullptr);
}

CancelOnInterrupt::~CancelOnInterrupt() {
  if (running.exchange(outer_) == nullptr) return;
  if (outer_ == nullptr) sigaction(SIGINT, &previous, nullptr);
  signalled = outer_interrupted_;
  while (handlers > 0) std::this_thread::yield();
}

bool CancelOnInterrupt::interrupted() { return signalled; }

}  // namespace strida
