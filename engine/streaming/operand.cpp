#include "engine/streaming/operand.h"

#include "engine/base/text.h"
#include "engine/streaming/definition.h"

namespace freshet {

Operand::Operand(const Clause& clause, const Type& input, const Binding& binding) : flag_(clause.flag) {
  try {
    const Type* found = binding.is_condition ? nullptr : follow(clause.expression, input);
    found != nullptr ? void(type_ = *found) : bind(clause.expression, input, binding);
    if (clause.is_number && type_.kind == Kind::string && !type_.untyped) {
      bind({Expression::Form::cast, "cast", {clause.expression}, Type::of(Kind::float64)}, input, binding);
      advice_ =
          formatted("; {0} is text that is read as a number, so take any unit off it, as by replace({0}, 'kg', '')",
                    excerpt(spelled(clause.expression)));
    }
  } catch (const PlacedError& error) {
    fail_at(error.offset(), "{}: {}", flag_, error.what());
  }
}

const Type* Operand::follow(const Expression& expression, const Type& input) {
  const Type* parent = expression.form == Expression::Form::column  ? &input
                       : expression.form == Expression::Form::field ? follow(expression.arguments.front(), input)
                                                                    : nullptr;
  const Field* field = parent != nullptr ? field_named(*parent, expression.text) : nullptr;
  if (field == nullptr) return nullptr;
  path_.push_back(field - parent->fields.data());
  return &field->type;
}

void Operand::bind(const Expression& expression, const Type& input, const Binding& binding) {
  evaluator_ = bind_expression(expression, input, binding);
  type_ = evaluator_->type();
  for (const Field* field : fields_read(expression, input)) reads_.push_back(field->type);
}

const Column& Operand::evaluate(const Column& chunk, std::deque<Evaluation>& computed) const {
  if (evaluator_) {
    Evaluation& result = computed.emplace_back(evaluator_->evaluate(chunk));
    for (RowFault& fault : result.faults) fault.reason += advice_;
    return result.values;
  }
  const Column* column = &chunk;
  for (const size_t index : path_) column = &column->children[index];
  return *column;
}

}  // namespace freshet
