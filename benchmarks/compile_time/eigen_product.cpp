// The peer for compile times: a file with one matrix product by Eigen.
#include <Eigen/Dense>

int main(int argc, char** /*argv*/) {
  const Eigen::MatrixXf a = Eigen::MatrixXf::Random(argc, argc);
  const Eigen::MatrixXf b = Eigen::MatrixXf::Random(argc, argc);
  const Eigen::MatrixXf c = a * b;
  return c(0, 0) > 1 ? 1 : 0;
}
