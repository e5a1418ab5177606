#include "engine/connectors/secrets.h"

#include <algorithm>

#include "engine/base/ascii.h"

namespace freshet {
namespace {

/// A shorter secret is struck only where it is a whole word.
constexpr size_t kUnmistakableBytes = 8;

bool is_letter_at(std::string_view text, size_t index) { return index < text.size() && is_alphanumeric(text[index]); }

}  // namespace

void Secrets::add(std::string_view secret) {
  const std::scoped_lock lock(mutex_);
  if (!known_to_all_.contains(secret) && !std::ranges::contains(secrets_, secret)) secrets_.emplace_back(secret);
}

std::string Secrets::struck(std::string text) const {
  constexpr std::string_view kGap = "***";
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; ++at) {
      const bool is_word = !is_letter_at(text, at - 1) && !is_letter_at(text, at + secret.size());
      if (!is_word && secret.size() < kUnmistakableBytes) continue;
      text.replace(at, secret.size(), kGap);
      at += kGap.size() - 1;
    }
  }
  return text;
}

void Secrets::throw_if_telling(const Error& error) const {
  const std::string text = struck(error.what());
  if (text != error.what()) throw Error(error.exit(), text, error.system_code());
}

}  // namespace freshet
