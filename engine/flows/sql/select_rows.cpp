// SELECT over cloud_files_state, over a table, or over nothing.

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"
#include "engine/delta/scan.h"
#include "engine/expr/compute/cells.h"
#include "engine/expr/evaluator.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/named_table.h"
#include "engine/flows/show.h"
#include "engine/flows/sql/clauses.h"
#include "engine/flows/sql/file_states.h"
#include "engine/ingest/execute.h"
#include "engine/ingest/projection.h"

namespace freshet::sql {
namespace {

constexpr size_t kCellBytes = 400;

/// Nulls come first, and NaN last.
std::weak_ordering compare_rows(const Column& column, size_t left, size_t right) {
  if (column.kind == Kind::null || !column.is_valid(left) || !column.is_valid(right))
    return column.is_valid(left) <=> column.is_valid(right);
  const compute::Cells cells{.kind = column.kind, .values = column.values.data(), .bytes = column.bytes.data()};
  return compute::Cell(cells, left).compare({cells, right});
}

/// Filters, computes, orders and prints the chunks of one input.
class Selector {
 public:
  Selector(const Syntax& statement, const Type& input, const Session& session, uint64_t memory_bytes)
      : session_(session), input_(input), memory_bytes_(std::min(memory_bytes, kGiB)) {
    const Binding binding{.now_us = now_ns() / 1000};
    if (const Syntax* limit = statement.find("limit")) room_ = count_of(limit->children.front(), 0);
    if (const Syntax* where = statement.find("where")) {
      filter_ = bind(expression_of(where->children.front()), {.now_us = binding.now_us, .is_condition = true});
    }
    const std::vector<SelectItem> written = select_list_of(*statement.find("select"));
    check_stars(written, input);
    const std::vector<SelectItem> items = without_stars(written, input);
    if (items.empty()) fail_at(statement.find("select")->offset, "this selects no column");
    for (const SelectItem& item : items) add_column(item.name, *item.value, binding);
    printer_.emplace(type_, session.as_json, session.row_style, kCellBytes, session.printer);
    if (const Syntax* order = statement.find("order")) {
      for (const Syntax& key : order->children) add_key(key, items, binding);
    }
    waiting_ = Column(type_);
  }

  /// Returns whether it wants more.
  bool take(const Column& chunk) {
    if (session_.progress.stop) throw Stopped();
    Column filtered(input_);
    if (filter_.evaluator) {
      const Evaluation wanted = filter_.evaluate(chunk);
      std::vector<uint32_t> rows;
      for (uint32_t row = 0; row < chunk.length; ++row) {
        if (wanted.is_true(row)) rows.push_back(row);
      }
      filtered.append_rows(chunk, rows);
      filtered.seal();
    }
    const Column& rows = filter_.evaluator ? filtered : chunk;
    Column result(type_);
    result.length = rows.length;
    for (size_t index = 0; index < columns_.size(); ++index)
      result.children[index] = columns_[index].evaluate(rows).values;
    if (descends_.empty()) return print(result, all_rows(result));
    waiting_.append_rows(result, all_rows(result));
    if (waiting_.used_bytes() > memory_bytes_)
      fail("ORDER BY needs more than {}; select less", format_bytes(memory_bytes_));
    return true;
  }

  void finish() {
    waiting_.seal();
    std::vector<uint32_t> order = all_rows(waiting_);
    const std::span keys = std::span(waiting_.children).last(descends_.size());
    std::ranges::stable_sort(order, [&](uint32_t left, uint32_t right) {
      for (size_t key = 0; key < keys.size(); ++key) {
        if (const auto sign = compare_rows(keys[key], left, right); sign != 0) return (sign < 0) != descends_[key];
      }
      return false;
    });
    print(waiting_, order);
    printer_->finish();
  }

 private:
  struct Bound {
    std::unique_ptr<Evaluator> evaluator;
    size_t offset = 0;

    Evaluation evaluate(const Column& chunk) const {
      Evaluation result = evaluator->evaluate(chunk);
      if (!result.faults.empty()) throw PlacedError(offset, result.faults.front().reason, Exit::failed);
      return result;
    }
  };

  Bound bind(const Expression& expression, const Binding& binding) const {
    return {bind_expression(expression, input_, binding), expression.offset};
  }

  void add_column(const std::string& name, const Expression& value, const Binding& binding) {
    type_.fields.push_back({name, columns_.emplace_back(bind(value, binding)).evaluator->type()});
  }

  /// A key is a column that is not printed. It may be an item's name or number.
  void add_key(const Syntax& key, const std::vector<SelectItem>& items, const Binding& binding) {
    const Syntax& written = key.children.front();
    auto item =
        std::ranges::find(items, fold_case(written.text), [](const SelectItem& one) { return fold_case(one.name); });
    if (written.tag == "number") {
      if (count_of(written, 1) > items.size())
        fail_at(key.offset, "the select list has {}", counted(items.size(), "column"));
      item = items.begin() + count_of(written, 1) - 1;
    }
    add_column("", item != items.end() && written.tag != "string" ? *item->value : expression_of(written), binding);
    if (is_nested(type_.fields.back().type.kind)) fail_at(key.offset, "rows cannot be ordered by a nested value");
    descends_.push_back(key.find("DESC") != nullptr);
  }

  static std::vector<uint32_t> all_rows(const Column& chunk) {
    std::vector<uint32_t> rows(chunk.length);
    std::ranges::iota(rows, 0);
    return rows;
  }

  bool print(const Column& chunk, std::span<const uint32_t> rows) {
    rows = rows.first(std::min<uint64_t>(rows.size(), room_));
    for (const uint32_t row : rows) printer_->add(chunk, row);
    room_ -= rows.size();
    return room_ > 0;
  }

  const Session& session_;
  const Type& input_;
  uint64_t memory_bytes_;
  uint64_t room_ = UINT64_MAX;
  Bound filter_;
  /// The select list, and then the keys.
  std::vector<Bound> columns_;
  Type type_ = Type::structure({});
  std::vector<bool> descends_;
  std::optional<RowPrinter> printer_;
  Column waiting_{Type()};
};

}  // namespace

Step select_rows(const Syntax& statement, const Catalog& catalog, const Session& session) {
  const Syntax* states = statement.find("states");
  const Syntax* table = (states != nullptr ? *states : statement).find("table");
  LoadSettings given = settings_from(session.options);
  if (table != nullptr) given.table = given_table(*table, catalog);

  return [=, &statement, &session] {
    LoadSettings settings = given;
    settings.table = locate_table(given.table, given.catalog, TableUse::read, session.progress);
    std::optional<NamedTable> named;
    if (table != nullptr && states == nullptr) named.emplace(settings.table);
    const Type input = named ? named->table.schema() : states != nullptr ? file_states_type() : Type::structure({});
    Selector selector(statement, input, session, settings.resources.memory_bytes);
    bool wants_more = true;
    const auto take = [&](const Column& chunk) { return wants_more = selector.take(chunk); };
    if (named) {
      for (const DataFile& file : named->table.files()) {
        if (wants_more) scan_file(named->table, file, input, take);
      }
    } else if (states != nullptr) {
      scan_file_states(settings, session.progress, take);
    } else {
      Column row(input);
      row.append_structure();
      take(row);
    }
    selector.finish();
    return Exit::done;
  };
}

}  // namespace freshet::sql
