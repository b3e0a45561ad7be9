// PTX's approximate functions, each as wrong as its manual allows. The input decides in which direction.
#pragma once

namespace emulator::ptx::approximate {

float sine(float angle);
float cosine(float angle);
float log2(float value);
float exp2(float value);
float tanh(float value);
float root(float value);
float quotient(float left, float right);
float reciprocal(float value);
float reciprocalRoot(float value);

// These two start an iteration, and have only the upper 32 bits of a double.
double reciprocal(double value);
double reciprocalRoot(double value);

} // namespace emulator::ptx::approximate
