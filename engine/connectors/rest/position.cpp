// A record that changes during a read, behind the page that is being read, is missed, while a later change on a later
// page is not. So the highest cursor of a read proves nothing. What the cursor's clock showed when the read began does:
// it is at least that cursor less the read's length, whatever the clock's zone, and at most what the server's Date
// says, whatever dates the records hold. The floor is a lookback below that, for changes that take a while to show.

#include "engine/connectors/rest/position.h"

#include <algorithm>

#include "engine/connectors/bookmark_fields.h"
#include "engine/values/moment.h"

namespace freshet::rest {
namespace {

constexpr std::string_view kKind = "rest";
constexpr int kVersion = 1;

constexpr int64_t kMinuteUs = 60 * kMicrosPerSecond;
/// A time further ahead of the server's is in no zone the present.
constexpr int64_t kEasternmostUs = 15 * 60 * kMinuteUs;
constexpr size_t kRecordsWorthACommit = 1000;

int64_t now_us() { return now_ns() / 1000; }

void raise(std::optional<int64_t>& value, int64_t to) { value = std::max(value.value_or(to), to); }

}  // namespace

Position Position::of(const Bookmark& bookmark, const ConnectorJob& job) {
  Position position;
  if (bookmark.bytes.empty()) return position;
  FieldReader fields(bookmark.bytes, kKind, kVersion, job);
  for (int64_t* number : {&position.selection, &position.high_seen_us, &position.pass.started_us,
                          &position.pass.server_us, &position.key_scan_us, &position.time_us}) {
    *number = fields.number();
  }
  for (auto* number : {&position.floor, &position.high, &position.pass.high}) *number = whole_part(fields.text());
  const bool is_number = fields.number() != 0;
  position.pass.after = Value::of(fields.text(), is_number);
  for (int64_t count = fields.number(); count > 0; --count) position.rejected.push_back(fields.number());
  return position;
}

std::string Position::bytes() const {
  std::vector<std::string> fields;
  for (const int64_t number : {selection, high_seen_us, pass.started_us, pass.server_us, key_scan_us, time_us}) {
    fields.push_back(std::to_string(number));
  }
  for (const auto& number : {floor, high, pass.high}) fields.push_back(number ? std::to_string(*number) : "");
  const Value::Item after = is_unfinished() ? pass.after.items.front() : Value::Item();
  fields.insert(fields.end(), {after.is_number ? "1" : "0", after.text, std::to_string(rejected.size())});
  for (const int64_t hash : rejected) fields.push_back(std::to_string(hash));
  return join_fields(kKind, kVersion, fields);
}

Reading::Reading(const Description& description, const Position& position)
    : rules_(description.cursor),
      order_(description.order),
      is_resumed_(position.is_unfinished()),
      pass_(is_resumed_ ? position.pass : Pass{.started_us = now_us()}) {}

void Reading::add(const Page& page) {
  const int64_t server_us = page.replies.front()->server_us;
  if (++pages_ == 1 && !is_resumed_) pass_.server_us = server_us;
  for (const Record& record : page.records) {
    if (record.cursor) add(*record.cursor, server_us);
    is_in_order_ = is_in_order_ && record.cursor;
  }
  if (pages_ == 1 && !is_resumed_) first_page_high_ = pass_.high;
  if (!page.last_id.items.empty()) pass_.after = page.last_id;
}

void Reading::add(CursorValue value, int64_t server_us) {
  if (rules_.is_time() && value.number > server_us + kEasternmostUs) return;
  has_days_ = has_days_ || value.is_day;
  raise(pass_.high, value.number);
  if (lowest_.size() < kRecordsWorthACommit || value.number < lowest_.top()) lowest_.push(value.number);
  if (lowest_.size() > kRecordsWorthACommit) lowest_.pop();
  // A server may order the list first, and then give each record as it is by now.
  if (rules_.is_time() && value.number >= pass_.server_us - rules_.lookback) return;
  is_in_order_ = is_in_order_ && value.number >= reached_;
  raise(reached_, value.number);
}

bool Reading::can_pause() const {
  return order_ == Order::key ? !pass_.after.items.empty() : order_ == Order::cursor && is_in_order_ && reached_;
}

void Reading::pause(Position& position) const {
  if (order_ == Order::key) {
    position.pass = pass_;
  } else {
    raise(position.floor, *reached_ - rules_.lookback - (has_days_ ? kMicrosPerDay : 0));
  }
}

/// A value that the cursor had reached when the read began.
std::optional<int64_t> Reading::safe_cursor(const Position& position) const {
  if (!rules_.is_time()) {
    return order_ == Order::cursor && is_in_order_ ? pass_.high
                                                   : std::max(first_page_high_, std::min(position.high, pass_.high));
  }
  // Requests ask from a second lower.
  const int64_t length_us = std::max<int64_t>(now_us() - pass_.started_us - kMicrosPerSecond, 0);
  return std::min(*pass_.high - length_us, pass_.server_us) - (has_days_ ? kMicrosPerDay : 0);
}

/// Whether the highest cursor has been known for longer than a change may take to show. Nothing up to it can come then.
bool Reading::has_settled(const Position& position) const {
  // A coarse cursor keeps one value for a while.
  const int64_t wait_us = rules_.lookback + (*pass_.high % (60 * kMinuteUs) == 0 ? kMicrosPerDay : kMinuteUs);
  return rules_.is_time() && position.high == pass_.high && position.high_seen_us + wait_us < pass_.started_us &&
         *pass_.high + wait_us < pass_.server_us;
}

bool Reading::finish(Position& position) const {
  position.pass = {};
  if (!pass_.high) return false;
  const std::optional<int64_t> before = position.floor;
  const bool has_many = lowest_.size() == kRecordsWorthACommit;
  if (const std::optional<int64_t> safe = safe_cursor(position)) raise(position.floor, *safe - rules_.lookback);
  // Or else a bulk update would be read on every poll until the next change.
  if (has_many && has_settled(position)) raise(position.floor, *pass_.high + 2 * kMicrosPerSecond);
  if (std::exchange(position.high, pass_.high) != pass_.high) position.high_seen_us = now_us();
  return has_many && position.floor > lowest_.top() && lowest_.top() >= before;
}

}  // namespace freshet::rest
