#include "engine/flows/sql/statement_grammar.h"

#include "engine/expr/expression_grammar.h"
#include "engine/expr/grammar.h"

namespace freshet::sql {
namespace {
namespace productions {

using namespace grammar;

constexpr Production kExpression = rule(expression, "an expression");
constexpr Production kType = rule(data_type, "a type");
constexpr Production kSelectList = rule(select_list);
constexpr std::string_view kOneSource = "a query reads one source, a row at a time";

// Shared clauses.

bool path(Cursor& cursor) { return run(cursor, node("path", kAnyName % unlisted("."))); }
bool table_name(Cursor& cursor) { return run(cursor, node("table", kString | (kAnyName % unlisted(".")))); }
bool names(Cursor& cursor) { return run(cursor, "("_w >> kAnyName % ","_w >> ")"_w); }
bool value(Cursor& cursor) { return run(cursor, kString | kNumber | node("negative", "-"_w >> kNumber) | kAnyName); }

constexpr Production kTable = rule(table_name, "a table, as delta.`path`");
constexpr Production kValue = rule(value, "a value");

bool options(Cursor& cursor) {
  return run(cursor, "("_w >> node("option", (kString | rule(path)) >> -"="_w >> kValue) % ","_w >> ")"_w);
}

bool access(Cursor& cursor) {
  const auto credential = node("CREDENTIAL", "CREDENTIAL"_w >> (rule(options) | kAnyName));
  return run(cursor, -(unlisted("WITH") >> "("_w >>
                       +(credential | node("ENCRYPTION", "ENCRYPTION"_w >> rule(options))) >> ")"_w));
}

bool filter(Cursor& cursor) {
  return run(cursor, -node("where", "WHERE"_w >> kExpression) >>
                         -refused("GROUP BY;HAVING;JOIN;INNER;LEFT;CROSS;LATERAL;UNION;QUALIFY;WATERMARK", kOneSource));
}

// COPY INTO.

bool copy_source(Cursor& cursor) {
  const auto location = node("source", kString) >> rule(access);
  return run(cursor, location | ("("_w >> "SELECT"_w >> kSelectList >> "FROM"_w >> location >> rule(filter) >> ")"_w));
}

bool copy_clause(Cursor& cursor) {
  const auto validate = node("VALIDATE", "VALIDATE"_w >> -("ALL"_w | (kNumber >> "ROWS"_w)));
  const auto files = node("FILES", "FILES"_w >> "="_w >> "("_w >> kString % ","_w >> ")"_w);
  return run(cursor, validate | files | node("PATTERN", "PATTERN"_w >> "="_w >> kString) |
                         node("FORMAT_OPTIONS", "FORMAT_OPTIONS"_w >> rule(options)) |
                         node("COPY_OPTIONS", "COPY_OPTIONS"_w >> rule(options)));
}

bool copy_into(Cursor& cursor) {
  const auto format = node("FILEFORMAT", "FILEFORMAT"_w >> "="_w >> (kAnyName | kString));
  return run(cursor, node("copy", "COPY INTO"_w >> kTable >> rule(access) >>
                                      -node("positions", "BY POSITION"_w | rule(names)) >> "FROM"_w >>
                                      rule(copy_source) >> format >> *rule(copy_clause)));
}

// Tables.

bool check(Cursor& cursor) {
  const auto keys = refused("PRIMARY KEY;FOREIGN KEY;REFERENCES;UNIQUE", "Delta enforces only NOT NULL and CHECK");
  return run(cursor, keys | node("check", -("CONSTRAINT"_w >> kAnyName) >> (keys | "CHECK"_w) >> "("_w >>
                                              node("condition", kExpression) >> ")"_w >> -unlisted("ENFORCED")));
}

bool expectation(Cursor& cursor) {
  return run(cursor,
             node("expect", "CONSTRAINT"_w >> kAnyName >> "EXPECT"_w >> "("_w >> node("condition", kExpression) >>
                                ")"_w >> -("ON VIOLATION"_w >> noted("DROP ROW;FAIL UPDATE"))));
}

bool column(Cursor& cursor) {
  const auto property = noted("NOT NULL") | node("COMMENT", "COMMENT"_w >> kString) | rule(check) |
                        refused("DEFAULT;GENERATED", "a column takes its values from the files or the select list") |
                        refused("MASK;COLLATE", "a Delta table alone cannot enforce it");
  return run(cursor, node("column", rule(path) >> kType >> *property >>
                                        -node("position", unlisted("FIRST") | (unlisted("AFTER") >> kAnyName))));
}

bool table_clause(Cursor& cursor) {
  const auto partitions =
      node("PARTITIONED BY", "PARTITIONED BY"_w >> "("_w >> (rule(column) | kAnyName) % ","_w >> ")"_w);
  const auto others = refused("CLUSTER BY;CLUSTERED BY", "Freshet does not cluster rows; use PARTITIONED BY") |
                      refused("SCHEDULE;TRIGGER", "run the statement from a scheduler, or use `freshet watch`") |
                      refused("WITH ROW FILTER;DEFAULT COLLATION", "a Delta table alone cannot enforce it") |
                      refused("LIKE;CLONE;SHALLOW;DEEP;OPTIONS;STORED AS", "list the columns, and use TBLPROPERTIES");
  return run(cursor, partitions | node("USING", "USING"_w >> kAnyName) | node("COMMENT", "COMMENT"_w >> kString) |
                         node("TBLPROPERTIES", "TBLPROPERTIES"_w >> rule(options)) |
                         (node("LOCATION", "LOCATION"_w >> kString) >> rule(access)) | others);
}

bool table_definition(Cursor& cursor) {
  const auto members = "("_w >> (rule(expectation) | rule(check) | rule(column)) % ","_w >> ")"_w;
  return run(cursor, -noted("IF NOT EXISTS") >> kTable >> -members >> *rule(table_clause));
}

bool create_table(Cursor& cursor) {
  return run(cursor, node("create", "CREATE"_w >> -unlisted("EXTERNAL") >> "TABLE"_w >> rule(table_definition) >>
                                        -refused("AS", "use COPY INTO, or CREATE OR REFRESH STREAMING TABLE")));
}

bool file_reader(Cursor& cursor) {
  const auto named = node("option", rule(path) >> "=>"_w >> kValue);
  const auto pairs = "map"_w >> "("_w >> -(node("option", kString >> ","_w >> kValue) % ","_w) >> ")"_w;
  const auto read_files = "read_files"_w >> "("_w >> node("source", kString) >> *(","_w >> named) >> ")"_w;
  const auto cloud_files = unlisted("cloud_files") >> "("_w >> node("source", kString) >> ","_w >>
                           node("FILEFORMAT", kString) >> -(","_w >> pairs) >> ")"_w;
  return run(cursor, read_files | cloud_files |
                         refused("read_kafka;read_kinesis;read_pubsub;read_pulsar", "the source must be read_files"));
}

bool streaming_table(Cursor& cursor) {
  const auto source = ("STREAM"_w >> (("("_w >> rule(file_reader) >> ")"_w) | rule(file_reader))) |
                      refused("read_files", "a streaming table reads FROM STREAM read_files(…)") | rule(file_reader);
  const auto head = "CREATE"_w >> -noted("OR REFRESH") >> "STREAMING"_w >> -unlisted("LIVE") >> "TABLE"_w;
  const auto query = "SELECT"_w >> kSelectList >> "FROM"_w >> source >> rule(filter);
  return run(cursor, node("stream", head >> rule(table_definition) >> "AS"_w >> (query | ("("_w >> query >> ")"_w))));
}

bool alteration(Cursor& cursor) {
  const auto columns = rule(column) % ","_w;
  const auto add =
      "ADD"_w >> (node("add columns", "COLUMNS;COLUMN"_w >> (("("_w >> columns >> ")"_w) | columns)) | rule(check));
  const auto nulls =
      node("nulls", "ALTER;CHANGE"_w >> -"COLUMN"_w >> rule(path) >> noted("SET NOT NULL;DROP NOT NULL"));
  return run(cursor, add | nulls | refused("DROP COLUMNS;DROP COLUMN", "use `freshet reload --drop`") |
                         node("drop", "DROP CONSTRAINT"_w >> -noted("IF EXISTS") >> kAnyName) |
                         refused("RENAME;SET;UNSET;CLUSTER BY;OWNER",
                                 "ALTER TABLE adds columns, and adds and drops constraints"));
}

// SELECT.

bool query(Cursor& cursor) {
  const auto states =
      node("states", "cloud_files_state"_w >> "("_w >> (("TABLE ("_w >> kTable >> ")"_w) | kTable) >> ")"_w);
  const auto source =
      states | refused("read_files;STREAM", "to see what files would give, use COPY INTO … VALIDATE") | kTable;
  const auto order = node("order", "ORDER BY"_w >> node("key", kExpression >> -noted("ASC;DESC")) % ","_w);
  return run(cursor, node("query", "SELECT"_w >> kSelectList >> -("FROM"_w >> source) >> rule(filter) >> -order >>
                                       -node("limit", "LIMIT"_w >> kNumber)));
}

bool statement(Cursor& cursor) {
  const auto others =
      refused("CREATE OR REPLACE;DROP;TRUNCATE;DELETE;UPDATE;MERGE;INSERT;RESTORE",
              "no statement removes or changes rows") |
      refused("OPTIMIZE;VACUUM;DESCRIBE;SHOW", "see the commands optimize, vacuum, show and history") |
      refused("REFRESH", "run the CREATE OR REFRESH STREAMING TABLE statement again") |
      refused(
          "USE;SET;GRANT;CREATE SCHEMA;CREATE CATALOG;CREATE VOLUME;CREATE VIEW;CREATE TEMPORARY;CREATE MATERIALIZED;"
          "CREATE OR REFRESH MATERIALIZED",
          "there is no session, and a catalog's schemas and grants are managed with its own tools");
  return run(cursor, others | rule(copy_into) | rule(create_table) | rule(streaming_table) | rule(query) |
                         node("alter", "ALTER TABLE"_w >> kTable >> rule(alteration)));
}

bool script(Cursor& cursor) { return run(cursor, *(unlisted(";") | (rule(statement) >> (";"_w | kEnd)))); }

}  // namespace productions
}  // namespace

std::vector<Syntax> parse_script(std::string_view text) { return Scanner::parse(text, productions::script); }

Syntax parse_expectation(std::string_view text) {
  return std::move(Scanner::parse(text, productions::expectation).front());
}

}  // namespace freshet::sql
