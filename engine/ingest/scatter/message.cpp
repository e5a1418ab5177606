#include "engine/ingest/scatter/message.h"

#include <zstd.h>

#include <boost/pfr/core.hpp>
#include <memory>
#include <ranges>
#include <tuple>

#include "engine/base/text.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kMessageHeading = "freshet " FRESHET_VERSION ", task format 1\n";
/// Far above the listing of any one folder.
constexpr uint64_t kMostMessageBytes = 8 * kGiB;

template <typename T, template <typename...> typename Template>
constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <typename T>
constexpr bool kIsNumber = std::is_integral_v<T> || std::is_enum_v<T>;

/// References to a struct's members, whatever they are: so that a new setting cannot be left out.
template <typename T>
auto members_of(T& value) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, Evidence>) {
    return std::tie(value.key, value.occurrence, value.first, value.rival, value.traits, value.object, value.array,
                    value.members, value.element, value.overflow, value.declared, value.entries, value.text_key,
                    value.repeats, value.markup, value.lessons);
  } else if constexpr (kIsA<Plain, std::pair>) {
    return std::tie(value.first, value.second);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

template <typename T>
void put_member(WireWriter& out, const T& value) {
  if constexpr (kIsNumber<T>) {
    out.number(static_cast<uint64_t>(value));  // NOLINT(bugprone-signed-char-misuse): it is cast back.
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.text(value);
  } else if constexpr (std::is_same_v<T, Duration>) {
    out.number(value.count());
  } else if constexpr (std::is_same_v<T, FileVersion>) {
    out.version(value);
  } else if constexpr (std::is_same_v<T, Scalar>) {
    out.raw({reinterpret_cast<const char*>(&value), sizeof value});
  } else if constexpr (kIsA<T, std::optional> || kIsA<T, std::shared_ptr>) {
    out.number(value ? 1 : 0);
    if (value) put_member(out, *value);
  } else if constexpr (kIsA<T, std::variant>) {
    out.number(value.index());
    std::visit([&](const auto& held) { put_member(out, held); }, value);
  } else if constexpr (std::ranges::range<T>) {
    out.number(value.size());
    for (const auto& element : value) put_member(out, element);
  } else {
    std::apply([&](const auto&... members) { (put_member(out, members), ...); }, members_of(value));
  }
}

template <typename T>
void get_member(WireReader& in, T& value);

template <size_t kIndex = 0, typename Variant>
void get_alternative(WireReader& in, Variant& value, uint64_t index) {
  if constexpr (kIndex == std::variant_size_v<Variant>) {
    WireReader::fail_malformed();
  } else if (index == kIndex) {
    get_member(in, value.template emplace<kIndex>());
  } else {
    get_alternative<kIndex + 1>(in, value, index);
  }
}

template <typename T>
void get_member(WireReader& in, T& value) {
  if constexpr (kIsNumber<T> || std::is_same_v<T, Duration>) {
    value = static_cast<T>(in.number());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_same_v<T, FileVersion>) {
    value = in.version();
  } else if constexpr (std::is_same_v<T, Scalar>) {
    in.raw(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (kIsA<T, std::optional>) {
    in.number() != 0 ? get_member(in, value.emplace()) : value.reset();
  } else if constexpr (kIsA<T, std::shared_ptr>) {
    if (in.number() == 0) return;
    const auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
    get_member(in, *made);
    value = made;
  } else if constexpr (kIsA<T, std::variant>) {
    get_alternative(in, value, in.number());
  } else if constexpr (kIsA<T, std::map>) {
    value.clear();
    for (uint64_t left = in.number(); left > 0; --left) {
      typename T::key_type key;
      get_member(in, key);
      get_member(in, value[key]);
    }
  } else if constexpr (kIsA<T, std::vector>) {
    value.clear();
    value.resize(in.number());
    for (auto& element : value) get_member(in, element);
  } else {
    std::apply([&](auto&... members) { (get_member(in, members), ...); }, members_of(value));
  }
}

std::string framed_message(std::string_view body) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  const size_t bytes = ZSTD_compress2(context.get(), frame.data(), frame.size(), body.data(), body.size());
  if (ZSTD_isError(bytes) != 0) fail("cannot compress a task's message: {}", ZSTD_getErrorName(bytes));
  return std::string(kMessageHeading).append(frame, 0, bytes);
}

std::string message_body(std::string_view message) {
  if (!message.starts_with(kMessageHeading) && message.starts_with("freshet ")) {
    fail("this is {}, and another machine runs {}; install one release on the driver and on every worker",
         trim(kMessageHeading), excerpt(message.substr(0, message.find('\n'))));
  }
  const std::string_view frame = message.substr(std::min(message.size(), kMessageHeading.size()));
  const uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string body(bytes <= kMostMessageBytes ? bytes : 0, '\0');
  if (ZSTD_decompress(body.data(), body.size(), frame.data(), frame.size()) != bytes) {
    fail("a task's message was damaged on its way; nothing of this batch was stored");
  }
  return body;
}

}  // namespace

template <typename Message>
std::string pack_message(const Message& message) {
  WireWriter out;
  put_member(out, message);
  return framed_message(out.view());
}

template <typename Message>
Message unpack_message(std::string_view bytes) {
  const std::string body = message_body(bytes);
  WireReader in(body);
  Message message;
  get_member(in, message);
  if (!in.done()) WireReader::fail_malformed();
  return message;
}

template std::string pack_message(const TaskBrief&);
template std::string pack_message(const ListTask&);
template std::string pack_message(const BuildTask&);
template std::string pack_message(const TaskReply&);
template std::string pack_message(const Evidence&);
template TaskBrief unpack_message(std::string_view);
template ListTask unpack_message(std::string_view);
template BuildTask unpack_message(std::string_view);
template TaskReply unpack_message(std::string_view);
template Evidence unpack_message(std::string_view);

}  // namespace freshet
