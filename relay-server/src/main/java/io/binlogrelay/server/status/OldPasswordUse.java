package io.binlogrelay.server.status;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A client that logged in with a password other than its account's current one.
 *
 * @param host its IP address
 * @param program the program_name attribute; may be empty
 * @param connectionId null if it has left, and has not come back with the current password
 * @param accepted false if the password is not the account's old_password either, so that its next login will fail
 */
public record OldPasswordUse(
        String user, String host, String program, @Nullable Long connectionId, Instant loggedIn, boolean accepted) {}
