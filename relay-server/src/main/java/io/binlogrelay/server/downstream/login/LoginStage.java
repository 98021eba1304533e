package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.server.statemachine.MachineState;

/** How far one login has come. */
sealed interface LoginStage extends MachineState<LoginStage> {
    /** For {@link Admission} to give it a turn. */
    record Waiting() implements LoginStage {}

    /** The client's login request is due, possibly after a TLS handshake. */
    record Greeted(Greeting greeting) implements LoginStage {}

    /** The client was asked to switch to mysql_native_password, and its new proof is due. */
    record Switched(LoginRequest request, byte[] nonce) implements LoginStage {
        /** Leaves out the request, whose proof must not reach the log. */
        @Override
        public String toString() {
            return "Switched";
        }
    }

    /** Accepted, refused or closed. Further bytes are no part of the login. */
    record Over() implements LoginStage {}

    /** Over may follow Over: a verdict, its delayed refusal and the close each end the login. */
    @Override
    default boolean mayBecome(LoginStage next) {
        return next instanceof Over
                || (this instanceof Waiting && next instanceof Greeted)
                || (this instanceof Greeted && next instanceof Switched);
    }
}
