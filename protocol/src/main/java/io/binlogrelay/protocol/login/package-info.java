/** The messages and password proofs of a login, for both sides. */
@NullMarked
package io.binlogrelay.protocol.login;

import org.jspecify.annotations.NullMarked;
