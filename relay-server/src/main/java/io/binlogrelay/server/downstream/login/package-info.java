/**
 * Takes a connection from its accept to the OK packet. {@link LoginService} holds what all logins share. Start reading
 * at {@link LoginHandler}, which runs one login: {@link Admission} decides when the client is greeted, and
 * {@link Authenticator} whether it gets in.
 */
@NullMarked
package io.binlogrelay.server.downstream.login;

import org.jspecify.annotations.NullMarked;
