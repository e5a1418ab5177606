// The options that clauses of SQL statements stand for. Files remember them, so `reload` reads them the same way.

#include "engine/flows/sql/clauses.h"
#include "engine/flows/sql/statement_grammar.h"
#include "engine/flows/topics/topics.h"

namespace freshet::topics {

std::vector<Topic> query_topics() {
  std::vector<Option> options = {
      {.names = {"selectList"},
       .value = "EXPRESSIONS",
       .otherwise = "*",
       .help = "What each row becomes, as the list after `SELECT` in [SQL](sql.md).",
       .apply = [](S s, V v) { s.statement.query.select = parse_select_list(v.text); }},
      {.names = {"rowFilter"},
       .value = "CONDITION",
       .help = "Only rows for which this is true, as after `WHERE`.",
       .apply = [](S s, V v) { s.statement.query.where = parse_expression(v.text); }},
      {.names = {"expectation"},
       .value = "CLAUSE",
       .repeats = true,
       .help = "A streaming table's `CONSTRAINT name EXPECT (condition)`, with any `ON VIOLATION`. May be repeated.",
       .apply =
           [](S s, V v) {
             s.statement.query.expectations.push_back(sql::expectation_of(sql::parse_expectation(v.text)));
           }},
      {.names = {"columnNames"},
       .value = "NAMES",
       .help = "The columns of CSV files without a header, in order, as `BY POSITION` gives them.",
       .apply =
           [](S s, V v) {
             for (auto& path : parse_paths(v.text)) s.read.csv.column_names.push_back(std::move(path.back()));
           }},
  };
  return {{"Queries", OptionScope::reading, std::move(options)}};
}

}  // namespace freshet::topics
