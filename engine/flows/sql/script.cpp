#include "engine/flows/sql/script.h"

#include <simdutf.h>

#include "engine/flows/sql/caret.h"
#include "engine/flows/sql/statement_grammar.h"
#include "engine/flows/sql/statements.h"
#include "engine/ingest/execute.h"

namespace freshet::sql {
namespace {

void refuse_access(const Syntax& statement) {
  if (const Syntax* clause = statement.find("CREDENTIAL")) {
    fail_at(clause->offset,
            "CREDENTIAL is not supported: Freshet takes credentials from each cloud SDK's own chain, such as "
            "AWS_ACCESS_KEY_ID, a profile or an instance's role, so that none stands in a statement");
  }
  if (const Syntax* clause = statement.find("ENCRYPTION")) {
    fail_at(clause->offset,
            "ENCRYPTION is not supported: Freshet sends no key of yours. Objects that the store decrypts itself need "
            "only the credentials from the cloud SDK's own chain");
  }
}

Step prepare(const Syntax& statement, Catalog& catalog, const Session& session) {
  refuse_access(statement);
  if (statement.tag == "copy") return copy_into(statement, catalog, session);
  if (statement.tag == "stream") return streaming_table(statement, catalog, session);
  if (statement.tag == "create") return create_table(statement, catalog, session);
  if (statement.tag == "alter") return alter_table(statement, catalog, session);
  return select_rows(statement, catalog, session);
}

Catalog catalog_of(const Session& session) {
  Catalog catalog{catalog_settings_from(session.options)};
  if (!catalog.unity.location.empty())
    fail(Exit::usage, "statements take no `location`: write LOCATION in CREATE TABLE");
  return catalog;
}

std::vector<Syntax> statements_of(std::string_view script) {
  if (const auto checked = simdutf::validate_utf8_with_errors(script.data(), script.size()); checked.is_err()) {
    fail_at(checked.count, "this byte is not UTF-8");
  }
  std::vector<Syntax> statements = parse_script(script);
  if (statements.empty()) fail(Exit::usage, "there is no statement to run");
  return statements;
}

}  // namespace

void check_script(std::string_view script, const Session& session) {
  Catalog catalog = catalog_of(session);
  for (const Syntax& statement : statements_of(script)) prepare(statement, catalog, session);
}

Exit run_script(std::string_view script, const Session& session) {
  const std::vector<Syntax> statements = statements_of(script);
  Catalog catalog = catalog_of(session);
  std::vector<Step> steps;
  steps.reserve(statements.size());
  for (const Syntax& statement : statements) steps.push_back(prepare(statement, catalog, session));

  Exit status = Exit::done;
  for (size_t index = 0; index < steps.size(); ++index) {
    try {
      status = std::max(status, steps[index]());
    } catch (const PlacedError&) {
      throw;
    } catch (const Error& error) {
      if (steps.size() == 1) throw;
      const size_t line = caret_at(script, statements[index].offset).line;
      throw Error(error.exit(), formatted("statement {}, on line {}: {}", index + 1, line, error.what()),
                  error.system_code());
    }
    if (session.progress.stop) throw Stopped();
  }
  return status;
}

}  // namespace freshet::sql
