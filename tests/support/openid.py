"""An OpenID Connect provider, which signs in whoever `person` is without asking."""

import base64
import hashlib
import secrets
import time
from urllib.parse import urlencode

from flask import Flask, redirect, request
from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT = "linkboard-test"


class Provider:
    def __init__(self, secret=None):
        self.url, self.person, self.secret = None, None, secret
        self.changed_claims, self.asked = {}, []
        self.published_key = self.signing_key = new_key()
        self._codes = {}
        self.app = Flask(__name__)
        self.app.get("/.well-known/openid-configuration")(self.discovery)
        self.app.get("/oauth/authorize")(self.authorize)
        self.app.post("/oauth/token")(self.token)
        self.app.get("/keys")(self.keys)

    def settings(self, **more):
        return {"oidc_issuer": self.url, "oidc_client_id": CLIENT} | more

    def discovery(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/oauth/authorize",
            "token_endpoint": f"{self.url}/oauth/token",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }

    def keys(self):
        return {"keys": [self.published_key.as_dict(private=False)]}

    def authorize(self):
        self.asked.append(asked := request.args.to_dict())
        reply = {"error": "access_denied"}
        if self.person:
            self._codes[code := secrets.token_hex(8)] = asked, self.person
            reply = {"code": code}
        return redirect(f"{asked['redirect_uri']}?{urlencode(reply | {'state': asked['state']})}")

    def token(self):
        asked, (subject, name) = self._codes.pop(request.form["code"], ({}, (None, None)))
        digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
        basic = request.authorization
        client = (basic.username, basic.password) if basic else (request.form["client_id"], None)
        if (
            client != (CLIENT, self.secret)
            or asked.get("code_challenge") != base64.urlsafe_b64encode(digest).decode().rstrip("=")
            or asked["redirect_uri"] != request.form["redirect_uri"]
        ):
            return {"error": "invalid_grant"}, 400
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT, "sub": subject, "preferred_username": name}
        claims |= {"iat": now, "exp": now + 60, "nonce": asked["nonce"]} | self.changed_claims
        signed = jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.signing_key)
        return {"access_token": "unused", "token_type": "Bearer", "id_token": signed}


def new_key():
    return ECKey.generate_key("P-256", {"kid": "1"})
