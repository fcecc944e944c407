#include "copy.hpp"

int main() {
  const float six = weft::cpu::dispatch<weft::cpu::avx2(), weft::cpu::sse2()>(
      []<weft::Target target>() { return scaled<target>(3, 0); });
  return six == 6 ? 0 : 1;
}
