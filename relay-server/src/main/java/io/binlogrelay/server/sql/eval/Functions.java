package io.binlogrelay.server.sql.eval;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/** The table of functions and operators. */
final class Functions {
    private static final int ANY = Integer.MAX_VALUE;
    private static final Map<String, Definition> TABLE = new HashMap<>();
    static final Set<String> USING_TIME_ZONE =
            Set.of("now", "current_timestamp", "curdate", "current_date", "from_unixtime");

    /** One call, with its arguments evaluated. */
    record Invocation(List<Value> arguments, Environment environment, EvaluationBudget budget) {
        Value get(int index) {
            return arguments.get(index);
        }

        String string(int index) {
            return get(index).string();
        }
    }

    private record Definition(int minArguments, int maxArguments, Function<Invocation, Value> body) {}

    static {
        logic();
        comparisons();
        arithmetic("+", BigDecimal::add);
        arithmetic("-", BigDecimal::subtract);
        arithmetic("*", BigDecimal::multiply);
        texts();
        session();
        times();
        strict(
                "gtid_subtract",
                2,
                2,
                call -> Value.of(GtidValues.text(gtids(call, 0).minus(gtids(call, 1)))));
        strict("gtid_subset", 2, 2, call -> Value.of(gtids(call, 1).containsAll(gtids(call, 0))));
    }

    private Functions() {}

    static boolean canRun(Expression.Call call, Environment environment) {
        Definition definition = TABLE.get(call.name());
        int count = call.arguments().size();
        boolean usesZone = USING_TIME_ZONE.contains(call.name()) || (call.name().equals("unix_timestamp") && count > 0);
        return definition != null
                && count >= definition.minArguments()
                && count <= definition.maxArguments()
                && (!usesZone || environment.zone() != null);
    }

    static Value run(String name, Invocation call) {
        Definition definition = TABLE.get(name);
        if (definition == null) {
            throw new SqlException(
                    1305, "42000", "FUNCTION " + SqlException.quote(name) + " does not exist on a relay");
        }
        int count = call.arguments().size();
        if (count < definition.minArguments() || count > definition.maxArguments()) {
            throw new SqlException(1582, "42000", "Incorrect parameter count in the call to '" + name + "'");
        }
        return definition.body().apply(call);
    }

    private static void logic() {
        define("and", 2, 2, call -> threeValued(call, false));
        define("or", 2, 2, call -> threeValued(call, true));
        strict("not", 1, 1, call -> Value.of(!call.get(0).isTrue()));
        define("isnull", 1, 1, call -> Value.of(call.get(0).isNull()));
        define("if", 3, 3, call -> call.get(call.get(0).isTrue() ? 1 : 2));
        define("ifnull", 2, 2, Functions::firstNotNull);
        define("coalesce", 1, ANY, Functions::firstNotNull);
    }

    private static void comparisons() {
        comparison("=", order -> order == 0);
        comparison("<>", order -> order != 0);
        comparison("!=", order -> order != 0);
        comparison("<", order -> order < 0);
        comparison("<=", order -> order <= 0);
        comparison(">", order -> order > 0);
        comparison(">=", order -> order >= 0);
        define("in", 2, ANY, Functions::in);
        strict("like", 2, 2, call -> Value.of(Like.matches(call.string(0), call.string(1), call.budget())));
    }

    private static void texts() {
        strict("lower", 1, 1, call -> Value.of(call.string(0).toLowerCase(Locale.ROOT)));
        strict("upper", 1, 1, call -> Value.of(call.string(0).toUpperCase(Locale.ROOT)));
        strict(
                "concat",
                1,
                ANY,
                call -> Value.of(call.arguments().stream().map(Value::string).collect(Collectors.joining())));
        define("uuid", 0, 0, call -> Value.of(UUID.randomUUID().toString()));
    }

    private static void session() {
        constant("version", env -> requireNonNull(env.systemVariable("version", true)));
        constant("connection_id", env -> Value.of(env.connectionId()));
        constant("current_user", env -> Value.of(env.user() + "@%"));
        for (String name : List.of("user", "session_user", "system_user")) {
            constant(name, env -> Value.of(env.user() + "@" + env.host()));
        }
        for (String name : List.of("database", "schema")) {
            constant(name, env -> Value.of(env.database()));
        }
    }

    private static void times() {
        for (String name : List.of("now", "current_timestamp")) {
            constant(name, env -> Value.of(Times.format(env.now(), Times.zoneOf(env))));
        }
        for (String name : List.of("curdate", "current_date")) {
            constant(
                    name,
                    env -> Value.of(
                            env.now().atZone(Times.zoneOf(env)).toLocalDate().toString()));
        }
        constant("utc_timestamp", env -> Value.of(Times.format(env.now(), ZoneOffset.UTC)));
        strict("unix_timestamp", 0, 1, call -> {
            Environment env = call.environment();
            return Value.of(
                    (call.arguments().isEmpty() ? env.now() : Times.instant(call.get(0), env)).getEpochSecond());
        });
        strict("from_unixtime", 1, 1, Functions::fromUnixTime);
        strict("timediff", 2, 2, call -> Times.difference(call.get(0), call.get(1)));
        strict("time_to_sec", 1, 1, call -> Times.seconds(call.get(0)));
        strict("date_add", 3, 3, call -> Times.add(call.get(0), call.get(1), call.get(2), 1));
        strict("date_sub", 3, 3, call -> Times.add(call.get(0), call.get(1), call.get(2), -1));
    }

    private static Value fromUnixTime(Invocation call) {
        BigDecimal seconds = call.get(0).number();
        if (seconds.signum() < 0 || seconds.toBigInteger().bitLength() > 34) {
            return Value.NULL;
        }
        return Value.of(Times.format(Instant.ofEpochSecond(seconds.longValue()), Times.zoneOf(call.environment())));
    }

    /** AND and OR with NULLs: one false operand decides AND, and one true operand decides OR, even beside a NULL. */
    private static Value threeValued(Invocation call, boolean deciding) {
        if (call.arguments().stream().anyMatch(value -> !value.isNull() && value.isTrue() == deciding)) {
            return Value.of(deciding);
        }
        return anyNull(call) ? Value.NULL : Value.of(!deciding);
    }

    private static Value in(Invocation call) {
        Value wanted = call.get(0);
        call.budget().spend((long) wanted.string().length() * call.arguments().size());
        if (!wanted.isNull()
                && call.arguments().stream().skip(1).anyMatch(value -> !value.isNull() && value.compare(wanted) == 0)) {
            return Value.of(true);
        }
        return anyNull(call) ? Value.NULL : Value.of(false);
    }

    private static Value firstNotNull(Invocation call) {
        return call.arguments().stream()
                .filter(value -> !value.isNull())
                .findFirst()
                .orElse(Value.NULL);
    }

    private static GtidSet gtids(Invocation call, int index) {
        try {
            return GtidSet.parse(call.string(index));
        } catch (IllegalArgumentException e) {
            throw SqlException.general(1772, "Malformed GTID set specification in argument " + (index + 1));
        }
    }

    private static boolean anyNull(Invocation call) {
        return call.arguments().stream().anyMatch(Value::isNull);
    }

    private static void comparison(String name, IntPredicate order) {
        strict(name, 2, 2, call -> Value.of(order.test(call.get(0).compare(call.get(1)))));
    }

    private static void arithmetic(String name, BinaryOperator<BigDecimal> operator) {
        strict(
                name,
                2,
                2,
                call -> Value.of(
                        operator.apply(call.get(0).number(), call.get(1).number())));
    }

    private static void constant(String name, Function<Environment, Value> body) {
        define(name, 0, 0, call -> body.apply(call.environment()));
    }

    /** Defines a function that is NULL if any argument is. */
    private static void strict(String name, int min, int max, Function<Invocation, Value> body) {
        define(name, min, max, call -> anyNull(call) ? Value.NULL : body.apply(call));
    }

    private static void define(String name, int min, int max, Function<Invocation, Value> body) {
        TABLE.put(name, new Definition(min, max, body));
    }
}
