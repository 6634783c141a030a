#include "contracts/leases.h"

static bool has_room(const struct lease_count *lease) {
    return !lease->capacity || lease->units < lease->capacity;
}

bool sp_lease_admits(const struct lease_count *lease, uint32_t contract) {
    if (sp_claim_is_exclusive(contract))
        return lease->units == 0;
    return !lease->exclusive && has_room(lease);
}

void sp_leases_take(struct lease_count *table, const struct claim *claims, uint32_t count) {
    sp_leases_widen(table, claims, count);
    for (uint32_t i = 0; i < count; i++)
        table[claims[i].resource].exclusive = sp_claim_is_exclusive(claims[i].contract);
}

void sp_leases_return(struct lease_count *table, const struct claim *claims, uint32_t count) {
    sp_leases_narrow(table, claims, count);
    for (uint32_t i = 0; i < count; i++)
        table[claims[i].resource].exclusive = false;
}

bool sp_leases_can_widen(const struct lease_count *table, const struct claim *claims,
                         uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!has_room(&table[claims[i].resource]))
            return false;
    return true;
}

void sp_leases_widen(struct lease_count *table, const struct claim *claims, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        table[claims[i].resource].units++;
}

void sp_leases_narrow(struct lease_count *table, const struct claim *claims, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        table[claims[i].resource].units--;
}
