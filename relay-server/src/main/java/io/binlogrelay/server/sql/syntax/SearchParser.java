package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.sql.syntax.Statement.SearchKind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** What follows SHOW BINLOG in a search. The clauses may come in any order, each once. */
final class SearchParser {
    private static final int MAX_LISTED = 100;

    private final TokenReader in;
    private final ExpressionParser expressions;
    private final Set<String> seen = new HashSet<>();

    SearchParser(TokenReader in, ExpressionParser expressions) {
        this.in = in;
        this.expressions = expressions;
    }

    Statement statement() {
        SearchKind kind = kind();
        List<String> tables = List.of();
        List<String> operations = List.of();
        Expression since = null;
        Expression until = null;
        long minRows = 0;
        long limit = 0;
        while (true) {
            if (clause("TABLE")) {
                tables = list(in::string);
            } else if (kind == SearchKind.TRANSACTIONS && clause("OP")) {
                operations = list(in::nameOrString);
            } else if (clause("SINCE")) {
                since = expressions.expression();
            } else if (clause("UNTIL")) {
                until = expressions.expression();
            } else if (kind == SearchKind.TRANSACTIONS && clause("MIN")) {
                in.expect("ROWS");
                minRows = in.integer();
            } else if (clause("LIMIT")) {
                limit = positive();
            } else {
                return new Statement.ShowSearch(kind, tables, operations, since, until, minRows, limit);
            }
        }
    }

    private SearchKind kind() {
        boolean top = in.accept("TOP");
        if (in.accept("TRANSACTIONS")) {
            return top ? SearchKind.TOP_TRANSACTIONS : SearchKind.TRANSACTIONS;
        }
        if (top && in.accept("TABLES")) {
            return SearchKind.TOP_TABLES;
        }
        throw in.expected(top ? "TABLES or TRANSACTIONS" : "EVENTS, TRANSACTIONS or TOP");
    }

    private boolean clause(String keyword) {
        return in.at(keyword) && seen.add(keyword) && in.accept(keyword);
    }

    private List<String> list(Supplier<String> item) {
        List<String> items = new ArrayList<>();
        do {
            if (items.size() == MAX_LISTED) {
                throw SqlException.overLimit("the items of a list", MAX_LISTED);
            }
            items.add(item.get());
        } while (in.accept(","));
        return List.copyOf(items);
    }

    private long positive() {
        long number = in.integer();
        if (number == 0) {
            throw SqlException.syntax("the LIMIT of a search is at least 1");
        }
        return number;
    }
}
