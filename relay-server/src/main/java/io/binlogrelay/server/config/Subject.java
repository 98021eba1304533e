package io.binlogrelay.server.config;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.security.auth.x500.X500Principal;

/**
 * The subject that an account's client certificates must have. Names are compared part by part, by their
 * decoded values. The case of ASCII letters and the ASN.1 string type do not count.
 *
 * <p>RFC 2253 lists the parts in the reverse of the certificate's order. OpenSSL lists them in that order, and may use
 * the same punctuation. A pasted name does not show which it is, so both orders match.
 */
public record Subject(List<Set<NameAttribute>> parts) {

    private static final Pattern LABEL = Pattern.compile("(?i)^subject\\s*[=:]\\s*");
    private static final String BEFORE_KEY = "(?=[A-Za-z0-9.]+=)";
    private static final Pattern SLASH = Pattern.compile("(?<!\\\\)/" + BEFORE_KEY);
    private static final Pattern PLUS = Pattern.compile("(?<!\\\\)\\+" + BEFORE_KEY);

    /** OpenSSL's names for attributes that Java knows under others, or not at all. */
    private static final Map<String, String> KEYWORDS = Map.of(
            "SN", "2.5.4.4",
            "TITLE", "2.5.4.12",
            "DESCRIPTION", "2.5.4.13",
            "BUSINESSCATEGORY", "2.5.4.15",
            "POSTALCODE", "2.5.4.17",
            "GN", "2.5.4.42",
            "ORGANIZATIONIDENTIFIER", "2.5.4.97");

    /** Takes MySQL's {@code /O=Acme/CN=a}, RFC 2253's {@code CN=a,O=Acme}, and a line of {@code openssl x509 -subject}. */
    public static Subject parse(String text) {
        String name = LABEL.matcher(text.strip()).replaceFirst("");
        String advice = "must be a certificate's subject, such as \"/O=Acme/CN=replica1\" or \"CN=replica1,O=Acme\"";
        List<Set<NameAttribute>> parts;
        try {
            parts = NameAttribute.partsOf(new X500Principal(name.startsWith("/") ? withCommas(name) : name, KEYWORDS));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(advice, e);
        }
        if (parts.isEmpty()) {
            throw new IllegalArgumentException(advice);
        }
        return new Subject(parts);
    }

    public boolean matches(X500Principal shown) {
        List<Set<NameAttribute>> others = new ArrayList<>(NameAttribute.partsOf(shown));
        boolean same = others.equals(parts);
        Collections.reverse(others);
        return same || others.equals(parts);
    }

    private static String withCommas(String slashed) {
        return SLASH.splitAsStream(slashed.substring(1))
                .map(part -> PLUS.splitAsStream(part).map(Subject::escaped).collect(Collectors.joining("+")))
                .collect(Collectors.joining(","));
    }

    /** In the form with slashes, OpenSSL writes a byte as {@code \xC3}, and escapes at most slashes and plus signs. */
    private static String escaped(String attribute) {
        int valueStart = attribute.indexOf('=') + 1;
        return attribute.substring(0, valueStart)
                + attribute
                        .substring(valueStart)
                        .replaceAll("\\\\([/+])", "$1")
                        .replaceAll("[,+\"<>;=#]|\\\\(?!x\\p{XDigit}{2})", "\\\\$0")
                        .replaceAll("\\\\x(\\p{XDigit}{2})", "\\\\$1");
    }
}
