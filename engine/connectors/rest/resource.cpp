#include "engine/connectors/rest/resource.h"

#include <algorithm>

#include "engine/base/background.h"
#include "engine/base/text.h"
#include "engine/ledger/wire.h"

namespace freshet::rest {

Resource::Resource(const ConnectorJob& job)
    : job_(job),
      description_(read_description(job.settings)),
      client_(job, description_),
      layout_{description_, job.settings.key.empty() ? description_.key : job.settings.key} {}

bool Resource::has_own_key() const { return std::ranges::equal(key(), description_.key, equals_ignoring_case); }

int64_t Resource::selection() const {
  const std::string& url = job_.address.shown;
  uint64_t hash = checksum(cursor(), checksum(url.substr(std::min(url.find('?'), url.size()))));
  for (const auto& [name, value] : description_.values) {
    if (!value.items.empty() && description_.list.mentions(name))
      hash = checksum(name + '=' + value.items.front().text, hash);
  }
  return static_cast<int64_t>(hash + std::to_underlying(description_.cursor.kind));
}

void Resource::survey() {
  values_ = description_.values;
  hints_.clear();
  Value names{.is_list = true};
  if (const std::optional<FieldList>& fields = description_.fields) {
    const auto take = [&](const Page& page, const RecordLayout&) {
      for (const Record& record : page.records) {
        const std::string name = record.json.at(fields->name).text();
        if (name.empty()) client_.refuse(*page.replies.front(), formatted("has a field with no `{}`", fields->name));
        const auto type = fields->types.find(record.json.at(fields->type).text());
        if (type != fields->types.end() && type->second.kind == Kind::null) continue;
        if (type != fields->types.end()) hints_.push_back({{name}, type->second});
        names.items.push_back({name});
      }
      return true;
    };
    read(fields->call, {description_}, values_, {take});
    if (names.items.empty())
      fail("the application names no fields for {}; check --from and the user's rights", printable(job_.settings.from));
  }
  hints_.append_range(description_.hints);

  const auto is_offered = [&](const std::string& name) {
    return !description_.fields || std::ranges::contains(names.items, name, &Value::Item::text);
  };
  const std::vector<std::string>& cursors = description_.cursor.fields;
  const auto cursor = cursors.size() == 1 ? cursors.begin() : std::ranges::find_if(cursors, is_offered);
  layout_.cursor = cursor == cursors.end() ? "" : *cursor;
  values_["cursor"] = Value::of(layout_.cursor);
  if (is_offered(description_.flag)) values_["flag"] = Value::of(description_.flag);
  values_["fields"] = std::move(names);
}

void Resource::probe() {
  if (const std::optional<Call>& call = description_.probe) client_.send(*call, client_.request(*call, values_));
}

Values Resource::values_from(std::optional<int64_t> floor) const {
  const CursorRules& rules = description_.cursor;
  Values values = values_;
  if (rules.is_time()) values["now"] = spelled(rules, now_ns() / 1000);
  if (!floor) {
    values["since"] = Value::of(rules.start, true);
  } else {
    // One step lower, for a server that gives only what is above it.
    const int64_t since = *floor - (rules.is_time() ? kMicrosPerSecond : 1);
    values["since"] = spelled(rules, since < 0 && *floor + rules.lookback >= 0 ? 0 : since);
  }
  return values;
}

void Resource::read_records(std::optional<int64_t> floor, const Value& after, const Taker& taker) {
  Values values = values_from(floor);
  values["after"] = after;
  read(description_.list, layout_, std::move(values), taker);
}

void Resource::read_deleted(std::optional<int64_t> floor, const Taker& taker) {
  RecordLayout layout = layout_;
  layout.deleted = &*description_.deleted;
  read(layout.deleted->call, layout, values_from(floor), taker);
}

void Resource::read_keys(const Taker& taker) {
  read(*description_.keys, {.description = description_, .key = key(), .keeps_only_key = true}, values_, taker);
}

void Resource::read(const Call& call, const RecordLayout& layout, Values values, const Taker& taker) {
  Pager pager(client_, call, layout, std::move(values));
  Page ahead;
  const auto fetch = [&] {
    ahead = pager.next();
    if (description_.details && &call == &description_.list) add_details(ahead);
  };
  for (Background<> fetching(fetch);;) {
    try {
      fetching.get();
    } catch (const Error&) {
      taker.failing();
      throw;
    }
    const Page page = std::exchange(ahead, {});
    if (!page.is_last) fetching = Background<>(fetch);
    if (!taker.page(page, layout) || page.is_last) return;
  }
}

/// A record that the answer lacks was deleted meanwhile.
void Resource::add_details(Page& page) {
  Values values = values_;
  Value& keys = values["keys"] = {.is_list = true};
  std::erase_if(page.records, [&](const Record& record) {
    if (!record.id.is_null()) keys.items.push_back(item_of(record.id));
    return !record.id.is_null();
  });
  if (keys.items.empty()) return;
  const Call& call = *description_.details;
  const Page details = fetch_page(client_, call, client_.request(call, values), layout_);
  page.records.append_range(details.records);
  page.rival = details.rival;
  page.replies.push_back(details.replies.front());
}

}  // namespace freshet::rest
