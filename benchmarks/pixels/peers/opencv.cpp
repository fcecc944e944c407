// OpenCV, on one thread.
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "pixels/pixels.hpp"

namespace contest::pixels {
namespace {

cv::Mat rgb_matrix(Byte* data, Size rows, Size columns) {
  return {static_cast<int>(rows), static_cast<int>(columns), CV_8UC3, data};
}

/// With no deviation given, its kernel of 5 taps is 1 4 6 4 1.
Run gaussian_blur(Problem& p, int /*threads*/) {
  const cv::Mat from = rgb_matrix(bytes_in(p, 0), p.size[0], p.size[1]);
  const cv::Mat to = rgb_matrix(bytes_out(p), p.size[0], p.size[1]);
  return [=] { cv::GaussianBlur(from, to, {5, 5}, 0, 0, cv::BORDER_REPLICATE); };
}

Run linear_resize(Problem& p, int /*threads*/) {
  const cv::Mat from = rgb_matrix(bytes_in(p, 0), p.size[0], p.size[1]);
  const cv::Mat to = rgb_matrix(bytes_out(p), p.size[2], p.size[3]);
  return [=] { cv::resize(from, to, to.size(), 0, 0, cv::INTER_LINEAR); };
}

}  // namespace

void enter_opencv() {
  cv::setNumThreads(1);
  note_version("opencv", cv::getVersionString() + "; " + cv::getCPUFeaturesLine() +
                             " (* is chosen at run time, and ? is unavailable); IPP " +
                             (cv::ipp::useIPP() ? cv::ipp::getIppVersion() : "off"));
  enter("gaussian", "opencv", gaussian_blur);
  enter("resize", "opencv", linear_resize);
}

}  // namespace contest::pixels
