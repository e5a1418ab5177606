#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "engine/io/descriptor.h"

namespace freshet::rest {

/// The newest of the refresh tokens that a server has given in place of the user's. It is in a file of the user's own,
/// which all flows with that token share, and no other thread or process refreshes while this object lives.
class TokenStore {
 public:
  /// Waits for its turn. Throws if no token could be kept, before the server has been asked to replace one.
  TokenStore(std::string given_token, std::string_view client, const std::atomic<bool>& stop);
  ~TokenStore();

  std::string newest() const;
  /// Returns once the token is durable.
  void keep(std::string_view token) const;

 private:
  std::string given_token_;
  std::string path_;
  Descriptor lock_;
};

}  // namespace freshet::rest
