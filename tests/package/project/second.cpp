#include "every_header.hpp"

void register_successor() {
  weft::register_function("successor", [](int number) { return number + 1; });
}
