// A PKCS#11 module that is SoftHSM with the quirks of real devices. Each is a number that a symbolic
// link in the folder TOKEN_QUIRKS spells out, so that it can change under a running program.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned long word;
typedef word (*function)();

// Places in CK_FUNCTION_LIST, and constants, of PKCS#11 2.40.
enum { FINALIZE = 1, OPEN_SESSION = 12, CLOSE_SESSION = 13, LOGIN = 18, SIGN = 43, GENERATE_KEY_PAIR = 59 };
enum { DEVICE_ERROR = 0x30, SESSION_COUNT = 0xb1, CURVE_NOT_SUPPORTED = 0x140, EC_PARAMS = 0x180 };

struct functions {
    unsigned char version[2];
    function at[68];
};

struct attribute {
    word type;
    unsigned char *value;
    word length;
};

static struct functions real, ours;
static int folder;
static atomic_long open_sessions;

static long quirk(const char *name) {
    char text[32] = {0};
    return readlinkat(folder, name, text, sizeof text - 1) > 0 ? atol(text) : 0;
}

static void note(const char *line) {
    int calls = openat(folder, "calls", O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (write(calls, line, strlen(line)) < 0) abort();
    close(calls);
}

static word finalize(void *reserved) {
    note("finalize\n");
    open_sessions = 0;
    return real.at[FINALIZE](reserved);
}

static word open_session(word slot, word flags, void *data, void *notify, word *session) {
    long most = quirk("most_sessions");
    if (most != 0 && open_sessions >= most) return SESSION_COUNT;
    word result = real.at[OPEN_SESSION](slot, flags, data, notify, session);
    if (result == 0) open_sessions++;
    return result;
}

static word close_session(word session) {
    open_sessions--;
    return real.at[CLOSE_SESSION](session);
}

static word login(word session, word user, void *pin, word length) {
    note("login\n");
    return real.at[LOGIN](session, user, pin, length);
}

static word sign(word session, void *data, word length, void *signature, word *room) {
    // With no buffer, it is only asked for the length.
    if (signature != NULL) {
        note("sign\n");
        usleep(1000 * quirk("milliseconds_to_sign"));
        if (quirk("fails") || unlinkat(folder, "fails_once", 0) == 0) return DEVICE_ERROR;
    }
    return real.at[SIGN](session, data, length, signature, room);
}

static word generate_key_pair(word session, void *mechanism, struct attribute *public, word public_count,
                              void *private, word private_count, word *public_key, word *private_key) {
    long tag = quirk("curve_tag");
    for (word place = 0; tag != 0 && place < public_count; place++) {
        if (public[place].type == EC_PARAMS && public[place].value[0] != tag) return CURVE_NOT_SUPPORTED;
    }
    note("generate\n");
    usleep(1000 * quirk("milliseconds_to_generate"));
    return real.at[GENERATE_KEY_PAIR](session, mechanism, public, public_count, private, private_count,
                                      public_key, private_key);
}

word C_GetFunctionList(struct functions **list) {
    struct functions *found;
    function get = (function)dlsym(dlopen(getenv("TOKEN_MODULE"), RTLD_NOW), "C_GetFunctionList");
    if (get == NULL || get(&found) != 0) abort();
    folder = open(getenv("TOKEN_QUIRKS"), O_DIRECTORY);
    ours = real = *found;
    ours.at[FINALIZE] = finalize;
    ours.at[OPEN_SESSION] = open_session;
    ours.at[CLOSE_SESSION] = close_session;
    ours.at[LOGIN] = login;
    ours.at[SIGN] = sign;
    ours.at[GENERATE_KEY_PAIR] = generate_key_pair;
    *list = &ours;
    return 0;
}
