#include "bench/charts.h"

#include <algorithm>

namespace strida::cli {
namespace {

// A field of kWidth by kHeight with its origin at the bottom left, and labels around it.
struct Plot {
  static constexpr double kWidth = 900;
  static constexpr double kHeight = 180;
  using Label = std::function<std::string(double)>;

  double right;  // The values at the far edges.
  double top;

  double X(double value) const { return right > 0 ? kWidth * value / right : 0; }
  double Y(double value) const { return top > 0 ? kHeight * (1 - std::min(value / top, 1.)) : kHeight; }

  Markup Draw(const Markup& marks, const Label& across, const Label& up) const {
    Markup axes;
    for (const double share : {0., 0.25, 0.5, 0.75, 1.}) {
      axes +=
          Html(R"(<path class="grid" d="M0 {0:.1f}H{1}"/><text x="-8" y="{0:.1f}" dy="4" text-anchor="end">{2}</text>)",
               Y(share * top), kWidth, up(share * top));
      axes += Html(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", share * kWidth, kHeight + 18,
                   across(share * right));
    }
    return Html(R"(<svg viewBox="-80 -10 {} {}" role="img">{}{}</svg>)", kWidth + 120, kHeight + 36, axes, marks);
  }
};

}  // namespace

Markup BarChart(std::span<const Bar> bars) {
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max({longest, bar.value, bar.reach});
  const auto percent = [&](double value) { return longest > 0 ? 70 * std::max(value, 0.) / longest : 0; };
  Markup rows;
  for (const Bar& bar : bars) {
    rows += Html(
        R"(<span title="{0}">{0}</span><div class="{1}"><i style="width:{2:.2f}%"></i><i class="pale" style="width:{3:.2f}%"></i>{4}</div>)",
        bar.label, bar.is_bad ? "bad" : "", percent(bar.value), percent(bar.reach - bar.value), bar.note);
  }
  return Html(R"(<div class="bars">{}</div>)", rows);
}

Markup RunsChart(const Json& row) {
  const auto samples = row.at("samples").get<std::vector<std::array<double, 2>>>();
  const double start = samples.at(0)[0];
  // A rare slow run is drawn at the top edge, and does not flatten the others.
  const Plot plot = {samples.back()[0] - start,
                     1.25 * std::min(Number(row, "p99_seconds"), 4 * Number(row, "p90_seconds"))};
  Markup marks = Html(R"(<path class="median" d="M0 {:.1f}H{}"/>)", plot.Y(row.at("median_seconds")), Plot::kWidth);
  for (const auto& [at, seconds] : samples)
    marks += Html(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2"/>)", plot.X(at - start), plot.Y(seconds));
  return plot.Draw(marks, FormatSeconds, FormatSeconds);
}

Markup MemoryChart(const Json& plan) {
  const Plot plot = {plan.at("steps"), plan.at("arena_bytes")};
  Markup marks;
  for (const Json& tensor : plan.at("tensors")) {
    const double left = plot.X(tensor.at("first_step"));
    const double upper = plot.Y(Number(tensor, "offset_bytes") + Number(tensor, "size_bytes"));
    marks +=
        Html(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}, {}</title></rect>)", left, upper,
             plot.X(Number(tensor, "last_step") + 1) - left, std::max(plot.Y(tensor.at("offset_bytes")) - upper, 0.5),
             Text(tensor, "tensor"), FormatBytes(tensor.at("size_bytes")));
  }
  return plot.Draw(
      marks, [](double step) { return Format("step {:.0f}", step); },
      [](double bytes) { return FormatBytes(static_cast<int64_t>(bytes)); });
}

}  // namespace strida::cli
