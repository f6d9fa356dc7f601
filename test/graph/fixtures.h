#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "graph/graph.h"
#include "schema/op_generated.h"

namespace strida {

template <typename T>
Tensor MakeTensor(DType type, const Dims& shape, std::vector<T> elements) {
  return *Tensor::Copy(type, shape, elements.data());
}

// The values of SampleGraph.
enum : ValueId { kX, kCount, kWeights, kSum, kY };

// y = Loop(count, x + weights), whose body multiplies by the same weights. It has one of everything a file can hold.
inline Graph SampleGraph() {
  const Tensor weights = MakeTensor<float>(DType::kFloat32, {3}, {1, 2, 3});
  Graph body{.values = {{.name = "pass"},
                        {.name = "condition"},
                        {.name = "carried", .declared = {.is_array = true}},
                        {.name = "inner_weights", .constant = weights},
                        {.name = "product"}},
             .nodes = {{.op = Op::Mul, .name = "scale", .inputs = {2, 3}, .outputs = {4}}},
             .inputs = {0, 1, 2},
             .outputs = {1, 4}};
  const std::vector<DeclaredDim> shape = {{.name = "batch"}, {}, {.size = 3}};
  return {.values = {{.name = "x", .declared = {.type = DType::kFloat32, .shape = shape}},
                     {.name = "count",
                      .declared = {.type = DType::kInt64, .shape = std::vector<DeclaredDim>()},
                      .constant = MakeTensor<int64_t>(DType::kInt64, {}, {2})},
                     {.name = "weights", .constant = weights},
                     {.name = "sum"},
                     {.name = "y"}},
          .nodes =
              {{.op = Op::Add,
                .name = "add",
                .inputs = {kX, kWeights},
                .outputs = {kSum},
                .attributes = {{"ints", std::vector<int64_t>{-1, int64_t{1} << 40}},
                               {"none", std::vector<int64_t>{}},
                               {"floats", std::vector<float>{0.5}},
                               {"text", "edge"},
                               {"mask", MakeTensor<uint8_t>(DType::kBool, {2}, {1, 0})},
                               {"empty", MakeTensor<float>(DType::kFloat32, {0, 2}, {})}}},
               {.op = Op::Loop, .name = "loop", .inputs = {kCount, kNoValue, kSum}, .outputs = {kY}, .graphs = {body}}},
          .inputs = {kX, kCount},
          .outputs = {kY}};
}

// `depth` Ifs, each in the first branch of the one before.
inline Graph NestedIfs(int depth) {
  Graph leaf{.values = {{.name = "flag", .declared = {.type = DType::kBool}}}, .inputs = {0}, .outputs = {0}};
  if (depth == 0) return leaf;
  return {.values = {leaf.values[0], {.name = "result"}},
          .nodes = {{.op = Op::If, .inputs = {0, 0}, .outputs = {1}, .graphs = {NestedIfs(depth - 1), leaf}}},
          .inputs = {0},
          .outputs = {1}};
}

template <typename T>
std::string ErrorOf(const Result<T>& result) {
  return result.ok() ? "no error" : result.status().message();
}

inline std::string ReadBytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// A test with an empty folder of its own.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }
  int64_t CountFiles() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = testing::TempDir() + "strida_XXXXXX";
};

}  // namespace strida
