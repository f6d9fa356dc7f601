// StridedRead and StridedUpdate as a file may hold them, with views that no tensor would record.
#include <random>

#include "models.h"

namespace strida::test {
namespace {

using ::testing::HasSubstr;

class StridedTest : public OnEveryBackend {
 protected:
  static Attribute List(std::string name, const Dims& numbers) {
    return {std::move(name), std::vector<int64_t>(numbers.begin(), numbers.end())};
  }
  // Gives the view of x, and x with the view negated.
  void OpenFor(const Layout& view) {
    Sketch g;
    const ValueId x = g.Input("x");
    const ValueId read =
        g(Op::StridedRead, {x, g.Int(view.offset)}, {List("sizes", view.sizes), List("strides", view.strides)});
    Open(g, {read, g(Op::StridedUpdate, {x, g.Int(view.offset), g(Op::Neg, {read})}, {List("strides", view.strides)})});
  }
};

TEST_P(StridedTest, RandomViewsAgreeWithTheirAddresses) {
  const Floats x = Floats::Ramp({5, 4, 6});
  std::mt19937 random(0);
  for (int i = 0; i < 200; ++i) {
    Layout view{.offset = 50 + static_cast<int64_t>(random() % 15)};
    for (auto rank = random() % 4; rank > 0; --rank) {
      view.sizes.push_back(1 + static_cast<int64_t>(random() % 3));
      view.strides.push_back(static_cast<int64_t>(random() % 17) - 8);
    }
    SCOPED_TRACE(ToString(view));
    Floats read{view.sizes};
    Floats updated = x;
    for (int64_t position = 0; position < view.count(); ++position) {
      int64_t address = view.offset;
      int64_t rest = position;
      for (int a = view.rank() - 1; a >= 0; rest /= view.sizes[a--]) address += rest % view.sizes[a] * view.strides[a];
      read.values.push_back(x.values[address]);
      updated.values[address] = -x.values[address];
    }
    OpenFor(view);
    ASSERT_OK(session_->SetInput(0, x.ref()));
    ASSERT_OK(session_->Run());
    ASSERT_EQ(Output(0), read);
    ASSERT_EQ(Output(1), updated);
  }
}

TEST_P(StridedTest, AViewOutsideTheTensorIsRefused) {
  const Floats x = Floats::Ramp({6});
  for (const Layout& view : {Layout{6, {}, {}}, Layout{-1, {1}, {1}}, Layout{1, {6}, {1}}, Layout{1, {3}, {-1}},
                             Layout{0, {3}, {INT64_MAX}}, Layout{5, {2, 2}, {INT64_MIN, 1}}}) {
    OpenFor(view);
    ASSERT_OK(session_->SetInput(0, x.ref()));
    const Status status = session_->Run();
    ASSERT_FALSE(status.ok()) << ToString(view);
    EXPECT_THAT(status.message(), HasSubstr("reaches outside float32[6]"));
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, StridedTest, kBackends, BackendName);

}  // namespace
}  // namespace strida::test
