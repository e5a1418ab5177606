#include "engine/connectors/odbc/connection.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/odbc/diagnostics.h"
#include "engine/connectors/odbc/wide_text.h"
#include "engine/connectors/table_name.h"
#include "engine/ingest/execute.h"

namespace freshet::odbc {
namespace {

constexpr SQLULEN kLoginSeconds = 15;

/// The attributes without which a driver holds a whole result in memory, or changes values.
struct Tuning {
  std::string_view driver;
  std::string_view attributes;
};
constexpr std::array<Tuning, 3> kTunings = {{
    {"psqlodbc", "UseDeclareFetch=1;Fetch=32;BoolsAsChar=0;LFConversion=0;Protocol=7.4-1"},
    {"myodbc", "NO_CACHE=1;FORWARD_CURSOR=1"},
    {"maodbc", "NO_CACHE=1;FORWARDONLY=1"},
}};

std::string_view tuning_for(std::string_view driver) {
  const auto* found =
      std::ranges::find_if(kTunings, [&](const Tuning& tuning) { return fold_case(driver).contains(tuning.driver); });
  return found == kTunings.end() ? "" : found->attributes;
}

const std::string* find_attribute(const Address& address, std::string_view name) {
  for (const auto& [key, value] : address.parameters) {
    if (equals_ignoring_case(key, name)) return &value;
  }
  return nullptr;
}

/// Some drivers keep the braces of a value that needs none, so only one with a `special` character gets them.
void append_attribute(std::string& out, std::string_view name, std::string_view value, const char* special = ";{}") {
  (out += name) += '=';
  if (value.find_first_of(special) == std::string_view::npos && trim(value) == value) {
    (out += value) += ';';
    return;
  }
  out += '{';
  for (const char c : value) out.append(c == '}' ? 2 : 1, c);
  out += "};";
}

std::string connection_string(const Address& address, std::string_view tuning) {
  std::string text;
  for (const auto& [name, value] : address.parameters) append_attribute(text, name, value);
  if (!address.user.empty()) append_attribute(text, "UID", address.user);
  // PostgreSQL's driver decodes a password outside braces as a URL's.
  if (!address.password.empty()) append_attribute(text, "PWD", address.password, ";{}+%");
  for (const auto part : std::views::split(tuning, ';')) {
    const std::string_view attribute(part);
    if (find_attribute(address, attribute.substr(0, attribute.find('='))) == nullptr) (text += attribute) += ';';
  }
  return text;
}

Handle allocate(SQLSMALLINT type, SQLHANDLE parent) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(type, parent, &handle))) handle = nullptr;
  return {handle, {type}};
}

}  // namespace

void HandleFreer::operator()(SQLHANDLE handle) const {
  if (type == SQL_HANDLE_DBC) {
    SQLEndTran(type, handle, SQL_ROLLBACK);
    SQLDisconnect(handle);
  }
  SQLFreeHandle(type, handle);
}

Connection::Connection(const ConnectorJob& job)
    : job_(job), environment_(allocate(SQL_HANDLE_ENV, nullptr)), canceller_([this] {
        const std::scoped_lock lock(mutex_);
        if (job_.progress.stop && watched_ != nullptr) SQLCancel(watched_);
        return kStopCheckInterval;
      }) {
  if (!environment_) fail("cannot start the ODBC driver manager; check that odbcinst.ini can be read");
  SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, as_pointer(SQL_OV_ODBC3), 0);

  // A driver's or a data source's name need not tell which library it is.
  const std::string* driver = find_attribute(job.address, "Driver");
  const std::string_view guessed = driver == nullptr ? "" : tuning_for(*driver);
  connect(guessed);
  if (const std::string_view tuning = tuning_for(info_text(SQL_DRIVER_NAME)); tuning != guessed) connect(tuning);
  check(SQLSetConnectAttrW(connection_.get(), SQL_ATTR_AUTOCOMMIT, as_pointer(SQL_AUTOCOMMIT_OFF), 0), SQL_HANDLE_DBC,
        connection_.get(), "use transactions");
  quote_ = trim(info_text(SQL_IDENTIFIER_QUOTE_CHAR));
}

void Connection::connect(std::string_view tuning) {
  const std::string action = "connect to " + printable(job_.address.shown);
  connection_.reset();
  connection_ = allocate(SQL_HANDLE_DBC, environment_.get());
  if (!connection_) throw Diagnosis(SQL_HANDLE_ENV, environment_.get()).error(action);
  SQLSetConnectAttrW(connection_.get(), SQL_ATTR_LOGIN_TIMEOUT, as_pointer(kLoginSeconds), 0);
  std::u16string text = widen(connection_string(job_.address, tuning));
  if (text.contains(u'\0')) fail(Exit::usage, "the password holds a NUL, which ODBC cannot pass on");
  if (!SQL_SUCCEEDED(SQLDriverConnectW(connection_.get(), nullptr, reinterpret_cast<SQLWCHAR*>(text.data()), SQL_NTS,
                                       nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT))) {
    throw Diagnosis(SQL_HANDLE_DBC, connection_.get()).error(action);
  }
}

std::string Connection::info_text(SQLUSMALLINT what) const {
  std::array<char16_t, 256> text{};
  SQLSMALLINT length = 0;
  SQLGetInfoW(connection_.get(), what, text.data(), sizeof text - sizeof(char16_t), &length);
  return narrow(text.data());
}

SQLUINTEGER Connection::info_bits(SQLUSMALLINT what) const {
  SQLUINTEGER bits = 0;
  SQLGetInfoW(connection_.get(), what, &bits, sizeof bits, nullptr);
  return bits;
}

std::string Connection::quoted(std::string_view name) const {
  if (!quote_.empty()) return quoted_name(name, quote_.front());
  if (!std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; })) {
    fail("the name {} needs quotes, and the driver has none; read it through a view with plain names", printable(name));
  }
  return std::string(name);
}

std::string Connection::pattern(std::string_view name) const {
  const std::string escape = info_text(SQL_SEARCH_PATTERN_ESCAPE);
  std::string text;
  for (const char c : name) {
    if (c == '_' || c == '%' || escape.contains(c)) text += escape;
    text += c;
  }
  return text;
}

void Connection::end_transaction() {
  check(SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_COMMIT), SQL_HANDLE_DBC, connection_.get(),
        "end a transaction");
}

Handle Connection::new_statement() {
  check_stop();
  Handle statement = allocate(SQL_HANDLE_STMT, connection_.get());
  if (!statement) check(SQL_ERROR, SQL_HANDLE_DBC, connection_.get(), "start a statement");
  return statement;
}

void Connection::watch(SQLHSTMT statement) {
  const std::scoped_lock lock(mutex_);
  watched_ = statement;
}

void Connection::check(SQLRETURN result, SQLSMALLINT handle_type, SQLHANDLE handle, std::string_view action) const {
  if (SQL_SUCCEEDED(result)) return;
  check_stop();
  const Diagnosis diagnosis(handle_type, handle);
  SQLULEN dead = SQL_CD_FALSE;
  SQLGetConnectAttrW(connection_.get(), SQL_ATTR_CONNECTION_DEAD, &dead, 0, nullptr);
  throw diagnosis.error(action, dead == SQL_CD_TRUE);
}

void Connection::check_stop() const {
  if (job_.progress.stop) throw Stopped();
}

}  // namespace freshet::odbc
