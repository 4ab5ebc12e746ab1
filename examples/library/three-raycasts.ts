// Records a three.js scene and the raycasts made in it, so that `rayscope check` and `rayscope view` can be used on them.
//   npx tsx examples/library/three-raycasts.ts three.rayscope
import {
  allocateInstances,
  BuildFlag,
  GeometryFlag,
  HitKind,
  InstanceFlag,
  RayFlag,
  type RayHit,
  RayscopeWriter,
  type RecordedStructure,
  Recorder,
} from "rayscope";
import { writeFileAtomically } from "rayscope/node";
import * as THREE from "three";

const WIDTH = 96;
const HEIGHT = 64;

/** A mesh is one instance, and an InstancedMesh one for each of its copies. */
function worldMatrices(mesh: THREE.Mesh): THREE.Matrix4[] {
  if (!(mesh instanceof THREE.InstancedMesh)) return [mesh.matrixWorld];
  return Array.from({ length: mesh.count }, (_, index) => {
    const matrix = new THREE.Matrix4();
    mesh.getMatrixAt(index, matrix);
    return matrix.premultiply(mesh.matrixWorld);
  });
}

/** A three.js scene as acceleration structures: a BLAS per geometry, and a TLAS over them. */
class RecordedScene {
  readonly tlas: RecordedStructure;
  readonly #recorder: Recorder<unknown>;
  readonly #addresses = new Map<THREE.BufferGeometry, bigint>();
  readonly #firstInstances = new Map<THREE.Object3D, number>();
  readonly #placed: { mesh: THREE.Mesh; matrix: THREE.Matrix4 }[] = [];

  constructor(recorder: Recorder<unknown>, scene: THREE.Scene) {
    this.#recorder = recorder;
    scene.updateMatrixWorld();
    scene.traverse((mesh) => {
      if (!(mesh instanceof THREE.Mesh)) return;
      this.#firstInstances.set(mesh, this.#placed.length);
      for (const matrix of worldMatrices(mesh)) this.#placed.push({ mesh, matrix });
    });

    const instances = allocateInstances(this.#placed.length);
    for (const [index, { mesh, matrix }] of this.#placed.entries()) {
      // three.js stores matrices by columns; an instance takes the first three rows.
      instances.transform.set(matrix.clone().transpose().elements.slice(0, 12), index * 12);
      instances.blasAddress[index] = this.#blasAddress(mesh);
      instances.mask[index] = 0xff;
      const doubleSided = [mesh.material].flat().some(({ side }) => side === THREE.DoubleSide);
      instances.flags[index] = doubleSided ? InstanceFlag.cullDisable : 0;
    }
    this.tlas = recorder.createStructure({ name: scene.name, address: 0x1000n });
    recorder.buildTlas(this.tlas, instances, { flags: BuildFlag.preferFastTrace });
  }

  hit({ object, instanceId = 0, distance, faceIndex, face }: THREE.Intersection, ray: THREE.Ray): RayHit {
    const instance = (this.#firstInstances.get(object) ?? 0) + instanceId;
    const normal = face?.normal
      .clone()
      .applyMatrix3(new THREE.Matrix3().getNormalMatrix(this.#placed[instance].matrix));
    const hitKind = normal && normal.dot(ray.direction) > 0 ? HitKind.backFacing : HitKind.frontFacing;
    return { t: distance, instance, geometry: 0, primitive: faceIndex ?? 0, hitKind };
  }

  /** Without a GPU, any distinct number but 0 will do as an address. */
  #blasAddress({ geometry, name }: THREE.Mesh): bigint {
    const known = this.#addresses.get(geometry);
    if (known) return known;
    const address = BigInt(this.#addresses.size + 1) << 24n;
    const positions = Float32Array.from(geometry.getAttribute("position").array);
    const indices = geometry.index ? Uint32Array.from(geometry.index.array) : undefined;
    this.#recorder.buildBlas(
      this.#recorder.createStructure({ name, address }),
      [{ kind: "triangles", flags: GeometryFlag.opaque, positions, indices }],
      { flags: BuildFlag.preferFastTrace },
    );
    this.#addresses.set(geometry, address);
    return address;
  }
}

function createScene(): THREE.Scene {
  const solid = new THREE.MeshBasicMaterial();
  const sheet = new THREE.MeshBasicMaterial({ side: THREE.DoubleSide });
  const floor = new THREE.Mesh(new THREE.PlaneGeometry(14, 14).rotateX(-Math.PI / 2), sheet);
  const knot = new THREE.Mesh(new THREE.TorusKnotGeometry(1, 0.3, 64, 8), solid);
  knot.position.y = 2;
  const crates = new THREE.InstancedMesh(new THREE.BoxGeometry(), solid, 10);
  for (let index = 0; index < crates.count; index++) {
    const turn = new THREE.Matrix4().makeRotationY((index / crates.count) * 2 * Math.PI);
    crates.setMatrixAt(index, turn.multiply(new THREE.Matrix4().makeTranslation(4, 0.6, 0)));
  }
  const scene = new THREE.Scene().add(floor, knot, crates);
  for (const [name, object] of Object.entries({ yard: scene, floor, knot, crates })) object.name = name;
  return scene;
}

const output = process.argv[2] ?? "three.rayscope";
await writeFileAtomically(output, async (file) => {
  const recorder = await Recorder.create(await RayscopeWriter.create(file), {
    origin: { command: ["three.js"] },
  });
  const scene = createScene();
  const recorded = new RecordedScene(recorder, scene);
  const dispatch = recorder.beginDispatch({ size: [WIDTH, HEIGHT, 1], label: "picking" });
  const raycaster = new THREE.Raycaster(undefined, undefined, 0.001, 100);

  /** Casts the raycaster's ray and records it. three.js skips back faces unless a material is double-sided. */
  const cast = (launch: number, parent?: number): { point?: THREE.Vector3; number?: number } => {
    const { ray, near, far } = raycaster;
    const closest = raycaster.intersectObject(scene).at(0);
    const number = dispatch.addRay({
      launch,
      parent,
      tlas: recorded.tlas,
      origin: ray.origin.toArray(),
      direction: ray.direction.toArray(),
      tMin: near,
      tMax: far,
      flags: RayFlag.cullBackFacing,
      outcome: closest ? recorded.hit(closest, ray) : "miss",
    });
    return { point: closest?.point, number };
  };

  const camera = new THREE.PerspectiveCamera(45, WIDTH / HEIGHT);
  camera.position.set(3, 5, 10);
  camera.lookAt(0, 1, 0);
  camera.updateMatrixWorld();
  const lamp = new THREE.Vector3(-4, 9, 5);
  for (let launch = 0; launch < WIDTH * HEIGHT; launch++) {
    const x = ((launch % WIDTH) + 0.5) / WIDTH;
    const y = (Math.floor(launch / WIDTH) + 0.5) / HEIGHT;
    raycaster.far = 100;
    raycaster.setFromCamera(new THREE.Vector2(2 * x - 1, 1 - 2 * y), camera);
    const { point, number } = cast(launch);
    if (!point) continue;
    raycaster.set(point, lamp.clone().sub(point).normalize());
    raycaster.far = point.distanceTo(lamp);
    cast(launch, number);
  }
  const [{ rayCount }] = recorder.finish().dispatches;
  console.log(`Recorded ${rayCount} rays. Try: rayscope view ${output}`);
});
