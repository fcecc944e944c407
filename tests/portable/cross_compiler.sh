#!/usr/bin/env bash
# g++ for ARM. Under an emulator the JIT asks it for -march=native, which a cross compiler refuses.
exec aarch64-linux-gnu-g++ "${@/#-march=native/-march=armv8-a}"
