#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/connectors/odbc/change_tables.h"

namespace freshet::odbc {

/// The columns that both a table and its capture instance have.
struct Captured {
  ChangeTable table;
  SourceShape shape;
  std::vector<SourceColumn> columns;
  /// For each, its index among the table's columns and among the instance's.
  std::vector<size_t> in_source;
  std::vector<size_t> in_mask;
  /// The names of the table's others.
  std::vector<std::string> left_out;
};

/// Turns a change table's rows into the sink's changes.
class ChangeWriter {
 public:
  /// `key` indexes the captured columns.
  ChangeWriter(const Captured& captured, std::vector<size_t> key, ChangeSink& sink);

  const RowDecoder& decoder() const { return decoder_; }
  void add(const ChangeRow& row, int64_t time_us);
  void flush();

 private:
  void add_old_row(const ChangeRow& row, int64_t time_us);
  void note_unchanged(const ChangeRow& row);
  void append(std::span<const Cell> cells, ChangeKind kind, int64_t time_us);

  const Captured& captured_;
  std::vector<size_t> key_;
  ChangeSink& sink_;
  RowDecoder decoder_;
  /// From the row before an update, until the row after it.
  std::vector<std::optional<std::string>> old_row_;
};

}  // namespace freshet::odbc
