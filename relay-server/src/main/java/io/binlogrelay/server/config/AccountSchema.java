package io.binlogrelay.server.config;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The keys under [[accounts]], and the rules between them. Mistakes are handled as in {@link ConfigSchema}. */
final class AccountSchema {

    private static final int MAX_USER_CHARS = 32;

    private final Passwords passwords;

    AccountSchema(Passwords passwords) {
        this.passwords = passwords;
    }

    List<Account> read(List<Section> entries, boolean hasClientCa, boolean hasSource) {
        Set<String> users = new HashSet<>();
        List<Account> accounts = new ArrayList<>();
        for (Section entry : entries) {
            Passwords.Checked password = passwords.requiredToCheck(entry, "password");
            AccountLogin login = new AccountLogin(
                    user(entry),
                    password.hash(),
                    passwords
                            .optionalToCheck(entry, "old_password")
                            .map(Passwords.Checked::hash)
                            .orElse(null),
                    entry.text("require_subject", Subject::parse).orElse(null));
            if (login.subject() != null && !hasClientCa) {
                entry.refuse("require_subject", "needs tls_ca under [listen], the CA that issues client certificates");
            }
            boolean passThrough = entry.flag("pass_through");
            if (passThrough && !hasSource) {
                entry.refuse("pass_through", "has no source to pass statements to; add [source], or remove this key");
            }

            if (!login.user().isEmpty() && !users.add(login.user())) {
                entry.refuse("user", "an earlier account has the same name");
            }
            accounts.add(new Account(
                    login,
                    entry.flag("admin"),
                    passThrough,
                    entry.flag("require_tls"),
                    entry.list("allowed_networks", Addresses::network),
                    loginOnSource(entry, login.user(), password.plain(), passThrough),
                    AccessSchema.read(entry)));
        }
        return List.copyOf(accounts);
    }

    static String user(Section section) {
        return section.require("user", "name the user that logs in")
                .text("user", AccountSchema::userName)
                .orElse("");
    }

    /** @param own the account's password; null if the config has only its hash */
    private Credentials loginOnSource(Section account, String user, @Nullable Secret own, boolean passThrough) {
        // A different source_user needs its own password; the account's is never sent for it.
        Secret password = account.has("source_user")
                ? passwords.required(account, "source_password")
                : passwords.optional(account, "source_password").orElse(own);
        if (password == null && passThrough) {
            account.refuse(
                    "pass_through",
                    "cannot log in to the source with a password_hash; set source_password_file or source_password_env");
        }
        return new Credentials(
                account.text("source_user", AccountSchema::userName).orElse(user),
                Objects.requireNonNullElse(password, new Secret("")));
    }

    private static String userName(String text) {
        if (text.isEmpty()
                || text.codePointCount(0, text.length()) > MAX_USER_CHARS
                || !text.equals(text.strip())
                || text.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException(
                    "must be 1 to " + MAX_USER_CHARS + " printable characters, with no spaces around them");
        }
        return text;
    }
}
