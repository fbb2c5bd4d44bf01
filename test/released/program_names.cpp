// Programs, their ops and their plans.

#include "released/names.hpp"

namespace user {

void editing(const levada::op_registry& ops) {
  using namespace levada;
  program edited = program::parse(program::load("a").to_string(), "name");
  edited.prune({"target"}, {"given"}, ops);
  edited.save(edited.to_dot(ops));
  const program_problem problem = edited.validate(ops)[0];
  use(program(), program_error(problem.place, problem.cause).problems());

  const block root = edited.root();
  const attribute_list settings{{"size", 3}};
  const op step = root[0];
  are<op>(root.ops()[0], root.insert(0, "batch", settings), root.append("batch", settings),
          root.prepend("batch", settings), root.insert(0, "cache"), root.append("cache"),
          root.prepend("cache"), root.insert(0, step), step.set_input("x"), step.set_output("x"),
          step.set_input("input", {"x"}), step.set_output("output", {"x"}), step.set("size", 3));
  are<block>(step.owner(), step.add_block("body"), root.parent().value(), root.forward().value());
  root.set_forward(root);
  root.move_from(root);
  root.copy_from(root);
  root.remove_ops(0, root.size());
  root.remove(step);
  const op_slot slot = step.inputs()[0];
  use(step.type(), step.position(), step.attributes(), step.get("size"), step.erase("size"),
      step == root[1], root == step.owner(), slot.name, slot.variables, slot == step.outputs()[0]);

  const variable x = root.find_or_create("x", lookup::local);
  use(root.variables(lookup::visible), root.find("x") == x, root.remove_variable("x"), x.name(),
      x.owner(), x.is_parameter(), x.default_value());
  use(variable_kind::reader, variable_kind::record, variable_kind::batch, variable_kind::value);
  x.rename("y");
  x.set_kind(x.kind());
  x.set_schema(x.schema());
  x.make_parameter();
  x.make_parameter(3);
  x.make_ordinary();
  const attribute::list all{true, 1, 1U, 0.5, "text", variable_name{.name = "x"}, x, root};
  use(attribute(all).get_if<attribute::list>(), all[0] == all[1]);
}

levada::program_value plain_op(levada::op_call& call) {
  call.set_output("other", call["size"]);
  use(call.input());
  return call.take_input();
}

levada::task<levada::program_value> waiting_op(levada::op_call& call) { co_return call.input(); }

void registering(levada::op_registry& ops) {
  using enum levada::attribute_type;
  use(flag, integer, number, text, schema, counts, numbers, texts, value, block);
  const levada::attribute_declaration size{
      .name = "size", .type = count, .help = "Help", .fallback = 1, .required = false};
  const levada::slot_declaration other{.name = "other", .type = levada::program_type::any};
  const levada::op_declaration declared{.name = "own",
                                        .help = "Help",
                                        .attributes = {size},
                                        .input = levada::program_type::record,
                                        .output = levada::program_type::none,
                                        .effect = true,
                                        .more_inputs = {other},
                                        .more_outputs = {other}};
  ops.add(declared, levada::op_function(&plain_op));
  ops.add(declared, levada::op_coroutine(&waiting_op));
  use(ops.find("own"), ops.names(), ops.summary(), ops.describe("own"), ops.to_markdown());
}

void running(const levada::program& source, const levada::trace& timeline) {
  const levada::program_plan plan = levada::compile(
      source, levada::compile_options{
                  .arguments = levada::program_values{{"x", 1}},
                  .ops = levada::op_registry(),
                  .print = [](std::string_view /*line*/) {},
                  .stats = [](std::string_view /*op*/, const levada::stream_stats& /*stats*/) {},
                  .trace = &timeline,
                  .memory_limit = 9});
  are<levada::task<levada::program_values>>(plan.run());
  const levada::program_value::list all{{},
                                        true,
                                        1,
                                        1U,
                                        0.5,
                                        plan.to_dot(),
                                        levada::record(),
                                        levada::record_batch(),
                                        plan.reader<levada::record>(),
                                        plan.reader<levada::record_batch>("x")};
  using enum levada::program_type;
  use(null, boolean, integer, real, text, list, batch, record_reader, batch_reader, number, value);
  use(all[0].is((element | reader) & all[0].type()), all[1].as<bool>(), all[2].number(),
      all[3].to_string(), levada::program_value(all).as<levada::program_value::list>());
}

void tuning_attributes() {
  use(levada::attribute_declaration{.name = "threads",
                                    .type = levada::attribute_type::count,
                                    .help = "Help",
                                    .affects_output = false});
}

}  // namespace user
