// The struct that clients see for a tensor. They read its fields directly, and keep its address.
#pragma once

#include "graph/tensor.h"
#include "weft_tflite.h"

namespace weft::tflite {

class TensorView : public TfLiteTensor {
 public:
  // In the declared shape, without data. `declared` outlives it.
  explicit TensorView(const Tensor& declared);
  TensorView(const TensorView&) = delete;
  TensorView& operator=(const TensorView&) = delete;

  const Tensor& declared() const { return declared_; }
  Shape shape() const;
  void SetShape(const Shape& shape, int64_t size) {
    dims_.Assign(shape);
    bytes = size;
  }

 private:
  // A TfLiteIntArray with room for any shape.
  struct Dimensions {
    void Assign(const Shape& shape) {
      size = shape.rank();
      std::copy_n(shape.begin(), kMaxRank, data);
    }

    int size = 0;
    int data[kMaxRank] = {};
  };

  void DescribeQuantization();

  const Tensor& declared_;
  Dimensions dims_;
  Dimensions dims_signature_;
  std::vector<int32_t> scales_;
  std::vector<int32_t> zero_points_;
  TfLiteAffineQuantization affine_{};
};

}  // namespace weft::tflite
