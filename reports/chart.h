#pragma once

// What a chart shows. How it looks is decided in page/figures.js.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/estimates.h"
#include "reports/sweeps.h"

namespace freshet::report {

struct Mark {
  /// The index of its row, or its place along a line.
  double at = 0;
  Quantity quantity;
  /// Says where it is, when the reader points at it.
  std::string where;
  /// Written beside a bar, after the value.
  std::string note;
};

struct Trace {
  std::string name;
  /// "subject", "ceiling", "win", "loss" or "unclear". Any other takes the next colour.
  std::string_view look;
  std::vector<Mark> marks;
};

struct Axis {
  std::string title;
  /// "linear", from 0; "log"; or "nines", which spreads percentiles out towards 100.
  std::string_view scale = "linear";
  /// Empty for a plain count.
  std::string unit;
};

/// A line across the chart.
struct Guide {
  std::string label;
  double at = 0;
  /// Whether `at` is a place along the lines, not a value.
  bool is_place = false;
};

/// One of the pictures that a reader can choose among.
struct View {
  std::string name;
  Axis value;
  /// For lines.
  Axis along;
  /// For the other shapes.
  std::vector<std::string> rows;
  std::vector<Trace> traces;
  std::vector<Guide> guides;

  /// Adds to the trace of that name, which it makes if need be.
  void add(std::string_view trace, std::string_view look, Mark mark);
  /// The same, on the row of that name.
  void add_to_row(const std::string& row, std::string_view trace, std::string_view look, const Quantity& quantity,
                  std::string note = "");
};

struct Chart {
  std::string_view id;
  /// "bars", "stacks", "dots" or "lines".
  std::string_view shape;
  std::string_view title;
  std::string_view caption;
  std::vector<View> views;
};

struct Section {
  std::string_view title;
  std::vector<Chart> charts;
};

/// No section, chart or view of them is empty.
std::vector<Section> chart_sections(const ResultSet& set);

using Measure = std::function<Measured(const Series&)>;

std::string_view look_of(const Series& series);
using RowMaker = std::function<void(const Entry& entry, View& view)>;
/// Copies of `blank` with a row a case: first one for the cases outside sweeps of size or threads, then one a family.
std::vector<View> row_views(const std::vector<Entry>& entries, const View& blank, const RowMaker& add_row);
/// The same, with a dot a system.
std::vector<View> dot_views(const std::vector<Entry>& entries, const Axis& value, const Measure& measure);
/// A line a system, along `parameter`.
View line_view(const Sweep& sweep, std::string_view parameter, const Axis& along, const Axis& value,
               const Measure& measure);

Section loading_section(const ResultSet& set);
Section listing_section(const ResultSet& set);
Section latency_section(const ResultSet& set);
Section crossover_section(const ResultSet& set);
Section scaling_section(const ResultSet& set);
Section flows_section(const ResultSet& set);
Section python_section(const ResultSet& set);
Section stages_section(const ResultSet& set);
Section kernels_section(const ResultSet& set);

}  // namespace freshet::report
