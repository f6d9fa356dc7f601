// The opaque backend must notice each breach of the contract, or the tests that rely on it prove nothing.

#include "test_backends/opaque_backend.h"

#include <gtest/gtest.h>

#include <array>

#include "programs.h"

namespace strida::test {
namespace {

class Opaque : public testing::Test {
 protected:
  static Operand Floats(const Layout& layout) { return {DType::kFloat32, layout, 0}; }
  static Step Copy(const Layout& from, const Layout& to) { return {Raster{}, {Floats(from)}, {Floats(to)}}; }

  // "ok", or the error.
  std::string Outcome(const Step& step) {
    Result<std::unique_ptr<Executable>> executable = backend_.Prepare({&step, 1});
    const Status status = executable.ok() ? (*executable)->Run({&slot_, 1}, {}) : executable.status();
    return status.ok() ? "ok" : status.message();
  }
  bool Refuses(const Step& step, std::string_view reason) { return Outcome(step).find(reason) != std::string::npos; }

  OpaqueBackend backend_{{.max_buffer_bytes = 512, .max_map_inputs = 1, .declined = {"softmax", "raster"}}};
  std::shared_ptr<Buffer> buffer_ = *backend_.Allocate(512);
  Binding slot_ = {buffer_.get()};
  const Step valid_ = Copy({0, {4}, {2}}, {1, {4}, {2}});
};

TEST_F(Opaque, HidesAndPoisonsItsMemoryAndCountsTransfers) {
  EXPECT_EQ(buffer_->host(), nullptr);
  EXPECT_FALSE(backend_.Allocate(513).ok());
  std::array<std::byte, 2> bytes{};
  ASSERT_TRUE(backend_.Upload(std::span(bytes).first(1), slot_).ok());
  ASSERT_TRUE(backend_.Download(slot_, bytes).ok());
  EXPECT_EQ(bytes, (std::array{std::byte{0}, OpaqueBackend::kPoison}));
  EXPECT_FALSE(backend_.Upload(bytes, {buffer_.get(), 511}).ok());
  EXPECT_FALSE(backend_.Download({buffer_.get(), 600}, bytes).ok());
  EXPECT_EQ(backend_.uploads(), 1);
  EXPECT_EQ(backend_.downloads(), 1);
}

TEST_F(Opaque, RefusesForeignAndMisalignedBindings) {
  slot_.offset_bytes = 256;
  EXPECT_EQ(Outcome(valid_), "ok");
  slot_.offset_bytes = 64;
  EXPECT_TRUE(Refuses(valid_, "not aligned"));
  OpaqueBackend other;
  for (const std::shared_ptr<Buffer>& foreign : {*AllocateHost(512), *other.Allocate(512)}) {
    slot_ = {foreign.get()};
    EXPECT_TRUE(Refuses(valid_, "did not allocate"));
  }
}

TEST_F(Opaque, RefusesOperandsThatAreOutsideEmptyOrOverlapping) {
  EXPECT_TRUE(Refuses(Copy({0, {4}, {1}}, {125, {4}, {1}}), "outside"));
  EXPECT_TRUE(Refuses(Copy({2, {4}, {-1}}, {8, {4}, {1}}), "outside"));
  EXPECT_TRUE(Refuses(Copy({0, {0}, {1}}, {8, {0}, {1}}), "empty"));
  EXPECT_TRUE(Refuses(Copy({0, {3}, {1}}, {8, {4}, {1}}), "pair up"));
  EXPECT_TRUE(Refuses(Copy({0, {4}, {1}}, {3, {4}, {1}}), "overlaps an input"));
  EXPECT_TRUE(Refuses(Copy({0, {4}, {1}}, {8, {4}, {0}}), "written twice"));
  EXPECT_EQ(Outcome(Copy({0, {4}, {1}}, {124, {4}, {1}})), "ok");
}

TEST_F(Opaque, NeedsChannelsLastForConvolution) {
  const auto convolution = [](const Dims& input_strides, const Dims& output_strides) {
    return Step{Convolution{{{1}, {1}, {1}, {0}}},
                {Floats({0, {1, 2, 3}, input_strides}), Floats({8, {2, 2, 1}, {2, 1, 1}})},
                {Floats({16, {1, 2, 3}, output_strides})}};
  };
  EXPECT_EQ(Outcome(convolution({6, 1, 2}, {6, 1, 2})), "ok");
  EXPECT_TRUE(Refuses(convolution({6, 3, 1}, {6, 1, 2}), "unit stride"));
  EXPECT_TRUE(Refuses(convolution({6, 1, 2}, {6, 3, 1}), "unit stride"));
}

TEST_F(Opaque, DeclinesByNameButNeverARaster) {
  const Step softmax = {Softmax{0}, valid_.inputs, valid_.outputs};
  EXPECT_FALSE(backend_.Accepts(softmax));
  EXPECT_TRUE(Refuses(softmax, "declined"));
  EXPECT_TRUE(backend_.Accepts(valid_));
}

TEST_F(Opaque, ChecksTheInputsOfAMap) {
  ProgramBuilder builder;
  const int x = builder.Apply(MapOp::kNeg, builder.Input(DType::kFloat32));
  EXPECT_EQ(Outcome({Map{builder.program()}, valid_.inputs, valid_.outputs}), "ok");
  EXPECT_TRUE(Refuses({Map{builder.program()}, {Floats({0, {1}, {1}})}, valid_.outputs}, "not broadcast"));
  builder.Apply(MapOp::kAdd, x, builder.Input(DType::kFloat32));
  EXPECT_TRUE(Refuses({Map{builder.program()}, {valid_.inputs[0], valid_.inputs[0]}, valid_.outputs}, "limit of 1"));
}

TEST_F(Opaque, LetsOnlyAStepThatVariesChange) {
  for (const bool varies : {false, true}) {
    Step step = {Norm{1}, valid_.inputs, valid_.outputs, varies};
    const std::unique_ptr<Executable> executable = *backend_.Prepare({&step, 1});
    step.outputs[0].layout.offset = 20;
    EXPECT_EQ(executable->Run({&slot_, 1}, {}).ok(), varies);
    step.outputs[0].layout.strides[0] = 3;
    EXPECT_FALSE(executable->Run({&slot_, 1}, {}).ok());
  }
}

}  // namespace
}  // namespace strida::test
