package io.binlogrelay.server.changes;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Takes passwords out of a statement's text, for every reader, since a search's output is pasted into tickets and chats.
 * It is a best effort: it knows where MySQL puts them, not where an application does.
 */
final class Secrets {
    private static final String WORDS = "(?i)\\b(?:IDENTIFIED|(?:\\w+_)?PASSWORD|AUTHENTICATION_STRING)\\b";
    private static final String INSERT = "\\b(?:INSERT|REPLACE)\\b[\\w\\s]{0,40}?";
    private static final String MYSQL = "`?\\bmysql`?\\s*\\.\\s*";
    private static final String USER = "`?\\buser\\b`?";
    private static final Pattern BEFORE_SECRET = Pattern.compile(WORDS + "|" + INSERT + MYSQL + USER);
    private static final Pattern BEFORE_SECRET_IN_MYSQL =
            Pattern.compile(WORDS + "|" + INSERT + "(?:" + MYSQL + ")?" + USER);

    /** A FEDERATED table's password cannot hold an at sign. The text may have been cut before that. */
    private static final Pattern CONNECTION =
            Pattern.compile("(?i)(\\bCONNECTION\\s*=?\\s*['\"]\\w+://[^:@/'\"]*:)[^@]*");

    private Secrets() {}

    static String outOfConnection(String text) {
        return CONNECTION.matcher(text).replaceAll("$1<secret>");
    }

    /** For a statement that may be on an account. Drops all from where a password or its hash may come. */
    static String cutOff(String text, String defaultDatabase) {
        Matcher word = (defaultDatabase.equals("mysql") ? BEFORE_SECRET_IN_MYSQL : BEFORE_SECRET).matcher(text);
        return word.find() ? text.substring(0, word.end()) + " <secret>" : text;
    }
}
