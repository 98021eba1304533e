package io.binlogrelay.server.sql;

import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.Statement;
import java.util.Objects;
import java.util.Set;

/**
 * Tells which expressions the relay may work out in the source's place, for an account that could ask the source. The
 * evaluator knows no collations, character sets or date arithmetic in numbers, so {@code 'a' = 'A'} or
 * {@code NOW() + 0} would get an answer that looks right and is not.
 */
final class SourceEquivalence {
    private static final Set<String> ARITHMETIC = Set.of("+", "-", "*");

    /** These give the same result whenever and wherever they run. */
    private static final Set<String> REPEATABLE =
            Set.of("concat", "ifnull", "coalesce", "isnull", "gtid_subtract", "gtid_subset");

    /**
     * These depend on the time or the session, but clients ask for them as they connect, which has to work while the
     * source is down.
     */
    private static final Set<String> OF_THE_MOMENT =
            Set.of("version", "database", "user", "now", "utc_timestamp", "unix_timestamp", "timediff", "time_to_sec");

    /** User variables that only the relay's own dump reads. It does no harm if the source computes another value. */
    private static final Set<String> DUMP_IDENTITY = Set.of("slave_uuid", "replica_uuid");

    private SourceEquivalence() {}

    /** Whether the relay's answer is the one that the source would give. */
    static boolean isExact(Statement.Item item, Scope scope) {
        return isAscii(item.label()) && !item.expression().anyPart(part -> !isExact(part, scope));
    }

    /** Whether running the assignment again later, on the source, sets the value that the client has seen here. */
    static boolean isRepeatable(Statement.Assignment assignment) {
        Expression value = assignment.value();
        return value == null
                || DUMP_IDENTITY.contains(assignment.name())
                || !value.anyPart(part -> part instanceof Expression.Call call && !isRepeatable(call));
    }

    private static boolean isExact(Expression part, Scope scope) {
        if (part instanceof Expression.Call call) {
            return isRepeatable(call) || OF_THE_MOMENT.contains(call.name());
        }
        if (part instanceof Expression.UserVariable variable) {
            return isAscii(scope.userVariable(variable.name()).string());
        }
        return !(part instanceof Expression.Literal literal) || isAscii(Objects.toString(literal.text(), ""));
    }

    private static boolean isRepeatable(Expression.Call call) {
        return REPEATABLE.contains(call.name()) || !call.anyPart(part -> !isPlainArithmetic(part));
    }

    private static boolean isPlainArithmetic(Expression part) {
        return (part instanceof Expression.Literal literal && literal.number())
                || (part instanceof Expression.Call call && ARITHMETIC.contains(call.name()));
    }

    private static boolean isAscii(String text) {
        return text.chars().allMatch(c -> c < 0x80);
    }
}
