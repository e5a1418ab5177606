#pragma once

// Turns libpq's failures into errors, and tells those that may pass from those that will not.

#include <libpq-fe.h>

#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/connectors/address.h"

namespace freshet::postgres {

/// What the server refused, with its SQLSTATE.
class ServerError : public Error {
 public:
  ServerError(const std::string& message, std::string_view state);
  const std::string& state() const { return state_; }

 private:
  std::string state_;
};

inline constexpr std::string_view kObjectInUse = "55006";

/// `result` may be null.
[[noreturn]] void fail_request(const Address& address, const PGconn* connection, const PGresult* result);
/// The connection's messages must be verbose, since only those show the SQLSTATE of a refused login.
[[noreturn]] void fail_connecting(const Address& address, const PGconn* connection);
[[noreturn]] void fail_silent(const Address& address, Duration waited);

}  // namespace freshet::postgres
