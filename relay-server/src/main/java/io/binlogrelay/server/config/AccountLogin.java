package io.binlogrelay.server.config;

import org.jspecify.annotations.Nullable;

/**
 * What a client must show in order to log in to an account.
 *
 * @param oldPassword also accepted, while clients move to the new one
 * @param subject of the client certificate that is needed beside the password; null if none is
 */
public record AccountLogin(
        String user,
        PasswordHash password,
        @Nullable PasswordHash oldPassword,
        @Nullable Subject subject) {

    /** Whether knowing the user's name is enough. */
    public boolean needsNoSecret() {
        return subject == null
                && (password.isOfEmptyPassword() || (oldPassword != null && oldPassword.isOfEmptyPassword()));
    }
}
