// Where a page is "the records from the nth on", a record that is deleted, or that an update moves to the end, pulls
// all later ones forward, and one of them onto a page that was read. Its cursor is old, so no later sync would bring
// it.
//
// Records that do not change keep their order. So if a page starts with a record that was seen, none was skipped before
// it. Offsets overlap by one to show that. Otherwise the pages before are read again, backwards, until one does.
// Without a key, a record that was seen may be a twin. So the page before is always read again, and only if it has
// changed are the records that were seen left out.

#include "engine/connectors/rest/pager.h"

#include <algorithm>
#include <ranges>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/ledger/wire.h"

namespace freshet::rest {
namespace {

/// Pages in a row that bring nothing new, before the list counts as endless.
constexpr int kMostRepeatedPages = 5;
constexpr int kMostEmptyPages = 1000;
constexpr size_t kRememberedRecords = 100'000;

/// The target of rel="next" in the value of a Link header, or "".
std::string next_link(std::string_view header) {
  for (size_t open = header.find('<'); open != std::string_view::npos;) {
    const size_t close = std::min(header.find('>', open), header.size());
    const std::string_view target = header.substr(open + 1, close - open - 1);
    std::string parameter;
    bool is_quoted = false;
    for (open = close + 1; open <= header.size(); ++open) {
      const char c = open < header.size() ? header[open] : ',';
      is_quoted ^= c == '"';
      if (is_quoted || (c != ';' && c != ',')) {
        parameter += c == '"' || c == '=' ? ' ' : c;
        continue;
      }
      const std::string words = fold_case(trim(std::exchange(parameter, {}))) + ' ';
      if (words.starts_with("rel ") && words.contains(" next ")) return std::string(target);
      if (c == ',') break;
    }
    open = header.find('<', open);
  }
  return {};
}

uint64_t contents_of(const Page& fetched) {
  uint64_t hash = 0;
  for (const Record& record : fetched.records) hash = checksum(std::to_string(record.identity), hash);
  return hash;
}

JsonView rival_among(const std::vector<Record>& records) {
  std::vector<const Record*> sorted;
  for (const Record& record : records) {
    if (!record.is_deleted) sorted.push_back(&record);
  }
  std::ranges::sort(sorted, {}, &Record::identity);
  const auto found = std::ranges::adjacent_find(sorted, [](const Record* one, const Record* next) {
    return one->identity == next->identity && one->version != next->version;
  });
  return found == sorted.end() ? JsonView() : (*found)->json;
}

bool has_position(std::string_view url) {
  for (const auto part : std::views::split(url.substr(std::min(url.find('?'), url.size())), '&')) {
    const std::string parameter = fold_case(std::string_view(part));
    const std::string name = parameter.substr(0, parameter.find('='));
    const auto has = [&](const char* word) { return name.contains(word); };
    if (std::ranges::any_of(std::array{"page", "offset", "start", "skip", "from", "index"}, has) && !has("per") &&
        !has("size") && whole_part(parameter.substr(std::min(name.size() + 1, parameter.size())))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Page fetch_page(Client& client, const Call& call, const Request& request, const RecordLayout& layout) {
  Page fetched{.replies = {client.send(call, request)}};
  Reply& reply = *fetched.replies.front();
  if (!reply.json) return fetched;
  const JsonView records = reply.json.at(call.records);
  if (!records.is_array() && !(call.records_optional && records.is_null())) {
    client.refuse(reply, call.records.empty()
                             ? "is no list of records (`records` gives the path of one inside it)"
                             : formatted("has no list of records at `{}`{}", call.records,
                                         records.is_null() ? " (if that means none, set `records_optional`)" : ""));
  }
  size_t count = 0;
  records.each_element([&](JsonView) { ++count; });
  fetched.records.reserve(count);
  JsonView last_id;
  records.each_element([&](JsonView json) {
    const Record& record = fetched.records.emplace_back(layout.read(json));
    if (!record.id.is_null()) last_id = record.id;
  });
  if (last_id) fetched.last_id.items.push_back(item_of(last_id));
  if (layout.cursor.empty() && !layout.keeps_only_key) fetched.rival = rival_among(fetched.records);
  return fetched;
}

Pager::Pager(Client& client, const Call& call, const RecordLayout& layout, Values values)
    : client_(client), call_(call), layout_(layout), values_(std::move(values)) {
  const Paging& paging = call.paging;
  if (paging.kind == Paging::Kind::offset || paging.kind == Paging::Kind::page)
    spot_ = Value::of(std::to_string(paging.first), true);
  if (paging.kind == Paging::Kind::key) spot_ = values_["after"];
  shifts_ = paging.kind != Paging::Kind::none && paging.kind != Paging::Kind::key && !paging.is_stable.value_or(false);
}

Page Pager::fetch(const Value& spot) {
  const Paging::Kind kind = call_.paging.kind;
  if (kind != Paging::Kind::link) values_[kind == Paging::Kind::key ? "after" : "page"] = spot;
  Request request = client_.request(call_, values_);
  if (kind == Paging::Kind::link && !spot.items.empty()) request.url.target = spot.items.front().text;
  return fetch_page(client_, call_, request, layout_);
}

Page Pager::next() {
  Page fetched = fetch(spot_);
  fetched.number = ++pages_;
  most_records_ = std::max(most_records_, fetched.records.size());
  const std::optional<Value> next = spot_after(fetched);
  fetched.is_last = !next;
  if (next) check_progress(fetched);
  if (pages_ == 1) shifts_ = shifts_ && next && (call_.paging.is_stable.has_value() || counts_records(*next));
  if (shifts_) recover_skipped(fetched);
  spot_ = next.value_or(Value());
  return fetched;
}

bool Pager::counts_records(const Value& next) const {
  const std::string& text = next.items.front().text;
  return call_.paging.kind == Paging::Kind::link ? has_position(text) : whole_part(text).has_value();
}

std::optional<Value> Pager::spot_after(const Page& fetched) {
  const Paging& paging = call_.paging;
  Reply& reply = *fetched.replies.front();
  if (!reply.json) return std::nullopt;
  const JsonView last = paging.last.empty() ? JsonView() : reply.json.at(paging.last);
  if (last.is_true() || (!paging.more.empty() && !reply.json.at(paging.more).is_true())) return std::nullopt;
  const bool promises_more = !paging.more.empty() || !last.is_null();

  Value next;
  if (paging.kind == Paging::Kind::offset || paging.kind == Paging::Kind::page) {
    if (std::optional<Value> counted = counted_spot_after(fetched)) return counted;
    if (promises_more && paging.kind == Paging::Kind::page && paging.total.empty())
      next = Value::of(std::to_string(paging.first + pages_), true);
  } else if (paging.kind == Paging::Kind::key) {
    next = fetched.last_id;
    if (next.items.empty() && !fetched.records.empty())
      client_.refuse(reply, "has no record with the key to go on from");
    // A server that gives the key that it was given ends with that record alone.
    if (next == spot_ && fetched.records.size() == 1 && !promises_more) return std::nullopt;
  } else if (!paging.next.empty()) {
    const JsonView value = reply.json.at(paging.next);
    if (value.is_object() || value.is_array())
      client_.refuse(reply, formatted("has no text or number at `{}`", paging.next));
    if (value.json() != "false") next = Value::of(value.text(), !value.is_string());
  } else if (paging.kind != Paging::Kind::none) {
    next = Value::of(paging.header.empty() ? next_link(reply.header("Link")) : reply.header(paging.header));
  } else if (!next_link(reply.header("Link")).empty()) {
    fail("{} links to a next page, which would be missed; give `{}` the key paging.by = \"link\"", reply.url.shown(),
         call_.name);
  }
  if (next.items.empty()) {
    if (promises_more) client_.refuse(reply, "says that there are more records, but not where");
    return std::nullopt;
  }
  if (paging.kind == Paging::Kind::link) next = Value::of(client_.follow(reply, next.items.front().text).target);
  if (next == spot_ && fetched.records.empty() && !promises_more) return std::nullopt;
  return next;
}

/// A short page is not the last: the server may give fewer records than it is asked for.
std::optional<Value> Pager::counted_spot_after(const Page& fetched) {
  const Paging& paging = call_.paging;
  Reply& reply = *fetched.replies.front();
  const int64_t spot = *whole_part(spot_.items.front().text);
  const auto count = static_cast<int64_t>(fetched.records.size());
  if (!paging.total.empty()) {
    const std::optional<int64_t> total = whole_part(reply.json.at(paging.total).text());
    if (!total) client_.refuse(reply, formatted("has no number at `{}`", paging.total));
    const int64_t before =
        (spot - paging.first) * (paging.kind == Paging::Kind::page ? static_cast<int64_t>(most_records_) : 1);
    if (before + count >= *total) return std::nullopt;
    if (count == 0) client_.refuse(reply, formatted("ends the list after {} of {} records", before, *total));
  }
  if (count == 0) return std::nullopt;
  if (paging.kind == Paging::Kind::page) return Value::of(std::to_string(spot + 1), true);
  const bool overlaps = shifts_ && !layout_.key.empty();
  const bool is_only_overlap = overlaps && count == 1 && most_records_ > 1 && is_seen(fetched.records.front());
  if (is_only_overlap && (paging.total + paging.more + paging.last).empty()) return std::nullopt;
  return Value::of(std::to_string(spot + count - (overlaps && count > 1 ? 1 : 0)), true);
}

void Pager::check_progress(const Page& fetched) {
  const uint64_t contents = contents_of(fetched);
  // Some servers give one cursor for all pages, and some records have twins.
  const bool is_new = visits_.insert(contents).second && !fetched.records.empty();
  const bool is_round =
      !visits_.insert(checksum(spot_.items.empty() ? "" : spot_.items.front().text, contents + 1)).second;
  const int most_stale = fetched.records.empty() || layout_.key.empty() ? kMostEmptyPages : kMostRepeatedPages;
  stale_pages_ = is_new ? 0 : stale_pages_ + 1;
  if (is_round || stale_pages_ >= most_stale) {
    fail("the pages of {} go round in a circle at page {}; check `paging` and the request of `{}`",
         fetched.replies.front()->url.shown(), pages_, call_.name);
  }
}

bool Pager::is_seen(const Record& record) const {
  return seen_[0].contains(record.version) || seen_[1].contains(record.version);
}

void Pager::recover_skipped(Page& fetched) {
  const auto follows_on = [&](const Page& one) { return !one.records.empty() && is_seen(one.records.front()); };
  const bool has_twins = layout_.key.empty();
  std::vector<Page> earlier;
  bool is_whole = !has_twins && follows_on(fetched);
  for (size_t index = history_.size(); !is_whole && index > 0;) {
    Page again = fetch(history_[--index].spot);
    if (contents_of(again) == history_[index].contents) break;
    // Records that differ at each read, as by a clock in them, would all be taken twice.
    if (has_twins && !again.records.empty() &&
        std::ranges::none_of(again.records, [&](const Record& record) { return is_seen(record); })) {
      break;
    }
    is_whole = follows_on(again);
    earlier.push_back(std::move(again));
  }
  history_.push_back({spot_, contents_of(fetched)});

  std::vector<Record> records;
  const auto take = [&](const Page& one) {
    for (const Record& record : one.records) {
      if ((has_twins && earlier.empty()) || !is_seen(record)) records.push_back(record);
    }
    for (const Record& record : one.records) seen_[0].insert(record.version);
  };
  for (const Page& one : earlier | std::views::reverse) {
    take(one);
    fetched.replies.push_back(one.replies.front());
  }
  take(fetched);
  fetched.records = std::move(records);
  if (seen_[0].size() > kRememberedRecords) seen_[1] = std::exchange(seen_[0], {});
}

}  // namespace freshet::rest
