#pragma once

#include "cpu/row_walker.h"

namespace strida::cpu {

// For sharing a product among threads: the fewest rows that are worth a job, and how many rows use an element of the
// right side in the time that reading it from memory takes.
inline constexpr int64_t kMinJobRows = 12;
inline constexpr int64_t kRowsPerRead = 8;

// Shares a product among the threads, as a grid of blocks over each run of its output.
class Jobs {
 public:
  // A block's input and output, a panel, and the panel after it all fit in a second-level cache of 1 MB.
  static constexpr int64_t kBlockRows = 144;

  // `depth` is the work of one result, in float32 products.
  Jobs(Context& context, const RowWalker& output, int64_t panels, int64_t depth)
      : context_(context),
        output_(output),
        panels_(panels),
        products_(output.runs() * (output.run_length() + kRowsPerRead) * output.columns() * depth),
        row_blocks_(CeilDiv(output.run_length(), kBlockRows)),
        column_blocks_(CeilDiv(output.columns(), kBlockColumns)) {
    const int threads = context.pool.threads();
    // A job of one row is fastest with several panels.
    const int64_t most = output.run_length() > 1
                             ? threads * kJobsPerThread
                             : std::clamp<int64_t>(panels / kRowPanels, threads, threads * kJobsPerThread);
    if (threads > 1) Split(std::min(most, products_ / kMinJobProducts), threads);
  }

  int64_t max_rows() const { return CeilDiv(output_.run_length(), row_blocks_); }

  // Calls block(rows, how many, panels, thread) for each.
  template <typename Block>
  void Run(const Block& block) const {
    const int64_t grain = CeilDiv(kMinJobProducts, CeilDiv(products_, count()));
    context_.pool.ParallelFor(count(), grain, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t job = begin; job < end; ++job) {
        // Neighbouring jobs go to one thread. They share the larger operand, so that threads read different parts of
        // it.
        const int64_t place = job % (row_blocks_ * column_blocks_);
        const bool by_columns = output_.columns() > output_.run_length();
        const Range rows(output_.run_length(), row_blocks_, by_columns ? place % row_blocks_ : place / column_blocks_);
        const Range panels(panels_, column_blocks_, by_columns ? place / row_blocks_ : place % column_blocks_);
        block(output_.At(job / (row_blocks_ * column_blocks_), rows.begin), rows.size, panels, thread);
      }
    });
  }

 private:
  static constexpr int64_t kBlockColumns = 512;
  static constexpr int64_t kJobsPerThread = 6;
  static constexpr int64_t kMinJobProducts = int64_t{1} << 17;

  int64_t count() const { return output_.runs() * row_blocks_ * column_blocks_; }

  // Cuts the longer side of the blocks until there are enough jobs, and they share out evenly.
  void Split(int64_t wanted, int threads) {
    while (count() < wanted || (wanted > 1 && count() < 2 * wanted && count() % threads != 0)) {
      const int64_t rows = output_.run_length() / (row_blocks_ + 1);
      const bool can_cut_columns = column_blocks_ < panels_;
      if (can_cut_columns && (output_.columns() / (column_blocks_ + 1) >= rows / 2 || rows < kMinJobRows)) {
        // Blocks of unequal width would leave one thread with more to do.
        column_blocks_ = CeilDiv(panels_, CeilDiv(panels_, column_blocks_) - 1);
      } else if (rows >= kMinJobRows) {
        ++row_blocks_;
      } else {
        return;
      }
    }
  }

  Context& context_;
  const RowWalker& output_;
  int64_t panels_;
  int64_t products_;
  int64_t row_blocks_;
  int64_t column_blocks_;
};

}  // namespace strida::cpu
