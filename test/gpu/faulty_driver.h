#pragma once

// A library for STRIDA_OPENCL_LIBRARY and STRIDA_VULKAN_LIBRARY that passes calls on to the system's.
#pragma GCC visibility push(default)
extern "C" {

// After `passes` more calls of a function, the next one does nothing but give `code`. "*" is any that can fail.
void FailCall(const char* function, int passes, int code);

// Forgets the failures that have not happened, and gives their number.
int CancelFailures();
}
#pragma GCC visibility pop
