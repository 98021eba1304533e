package io.binlogrelay.server.sql.eval;

/** LIKE, ignoring case. It only ever goes back to the last percent sign, so its time is at most text times pattern. */
final class Like {
    private Like() {}

    static boolean matches(String text, String pattern, EvaluationBudget budget) {
        int t = 0;
        int p = 0;
        int afterPercent = -1;
        int percentTakesUpTo = 0;
        while (t < text.length()) {
            budget.spend(1);
            if (p < pattern.length() && pattern.charAt(p) == '%') {
                afterPercent = ++p;
                percentTakesUpTo = t;
                continue;
            }
            int used = p < pattern.length() ? matchOne(text.charAt(t), pattern, p) : 0;
            if (used > 0) {
                t++;
                p += used;
            } else if (afterPercent >= 0) {
                t = ++percentTakesUpTo;
                p = afterPercent;
            } else {
                return false;
            }
        }
        while (p < pattern.length() && pattern.charAt(p) == '%') {
            p++;
        }
        return p == pattern.length();
    }

    /** How many characters of the pattern match this one; 0 if it does not match. */
    private static int matchOne(char actual, String pattern, int p) {
        if (pattern.charAt(p) == '_') {
            return 1;
        }
        int length = pattern.charAt(p) == '\\' && p + 1 < pattern.length() ? 2 : 1;
        return Character.toLowerCase(pattern.charAt(p + length - 1)) == Character.toLowerCase(actual) ? length : 0;
    }
}
